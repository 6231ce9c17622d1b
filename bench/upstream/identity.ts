import { exportJWK, generateKeyPair, SignJWT } from 'jose'

const { publicKey, privateKey } = await generateKeyPair('RS256')
const header = { alg: 'RS256', kid: 'bench' }

export const TOKEN_CLAIMS = { issuer: 'bench', audience: 'backchannel' }
export const JWKS = { keys: [{ ...(await exportJWK(publicKey)), ...header }] }

/** A new token for each run, so that no cache of verified tokens can help. */
export const signToken = (id: string) =>
  new SignJWT({ sub: 'user', jti: id, iss: TOKEN_CLAIMS.issuer, aud: TOKEN_CLAIMS.audience })
    .setProtectedHeader(header)
    .setExpirationTime('1h')
    .sign(privateKey)
