import { createRemoteJWKSet, errors, jwtVerify } from 'jose'
import type { JWTPayload, JWTVerifyGetKey, JWTVerifyOptions } from 'jose'
import type { JwtConfig } from '../config/auth.ts'
import { Refusal } from '../util/errors.ts'
import { wrongClaim } from './claims.ts'

/** Clocks of issuers drift. */
const CLOCK_TOLERANCE_SECONDS = 5
/** How soon an unknown key id may fetch the keys again. Until then a new key's tokens get 401. */
const REFETCH_GAP_MS = 5000

const keySources = new WeakMap<JwtConfig, JWTVerifyGetKey>()

export function unauthorized(message: string): Refusal {
  return new Refusal(401, 'unauthorized', message, { headers: { 'WWW-Authenticate': 'Bearer' } })
}

export async function verifyToken(
  token: string,
  auth: JwtConfig,
): Promise<JWTPayload & { sub: string }> {
  const { key, audience } = auth
  const keys = keySources.get(auth) ?? (key instanceof URL ? publishedKeys(key) : () => key)
  keySources.set(auth, keys)

  const { payload } = await verifyWithAny(token, keys, {
    audience,
    algorithms: key instanceof URL ? undefined : ['HS256', 'HS384', 'HS512'],
    requiredClaims: ['exp', 'sub'],
    clockTolerance: CLOCK_TOLERANCE_SECONDS,
  }).catch((error: unknown) => {
    throw error instanceof Refusal ? error : unauthorized(explain(error))
  })
  if (typeof payload.sub !== 'string' || !payload.sub)
    throw unauthorized('The token\'s "sub" claim must be text.')
  const wrong = wrongClaim(payload, auth)
  if (wrong) throw unauthorized(explainClaim(wrong))
  // An issuer's published keys also sign the tokens of its other customers' apps.
  if (key instanceof URL && payload.aud !== undefined && !audience) {
    throw unauthorized('The token has an "aud" claim, so AUTH needs an "audience" to match it.')
  }
  return { ...payload, sub: payload.sub }
}

/** While an issuer rotates its keys, a token with no key id matches several. */
async function verifyWithAny(token: string, keys: JWTVerifyGetKey, options: JWTVerifyOptions) {
  try {
    return await jwtVerify(token, keys, options)
  } catch (error) {
    if (!(error instanceof errors.JWKSMultipleMatchingKeys)) throw error
    for await (const key of error) {
      const verified = await jwtVerify(token, key, options).catch((failure: unknown) => {
        if (!(failure instanceof errors.JWSSignatureVerificationFailed)) throw failure
      })
      if (verified) return verified
    }
    throw error
  }
}

function publishedKeys(url: URL): JWTVerifyGetKey {
  const keySet = createRemoteJWKSet(url, { cooldownDuration: REFETCH_GAP_MS })
  return (header, token) =>
    keySet(header, token).catch((error: unknown) => {
      const isTokenAtFault = [
        errors.JWKSNoMatchingKey,
        errors.JWKSMultipleMatchingKeys,
        errors.JOSENotSupported,
      ].some((kind) => error instanceof kind)
      if (isTokenAtFault) throw error
      throw new Refusal(503, 'auth_unavailable', 'No key set could be fetched from AUTH.jwksUrl.')
    })
}

function explain(error: unknown): string {
  if (error instanceof errors.JWTExpired) return 'The token has expired.'
  if (error instanceof errors.JWTClaimValidationFailed) return explainClaim(error.claim)
  return 'The token is malformed, or its signature does not verify.'
}

function explainClaim(name: string): string {
  return `The token's "${name}" claim is missing or wrong.`
}
