import { exportJWK, generateKeyPair, SignJWT } from 'jose'
import { expect } from 'vitest'
import { closeAfterwards, ROUTES, serve } from '../support/index.ts'

export const SECRET = 'a-shared-secret-of-more-than-32-bytes'

export const inSeconds = (seconds: number) => Math.floor(Date.now() / 1000) + seconds

export const bearer = (token: string) => ({ authorization: `Bearer ${token}` })

/** A claim of `undefined` is left out. */
export function sign(claims = {}, key: unknown = SECRET, header: object = { alg: 'HS256' }) {
  return new SignJWT({ sub: 'user-1', exp: inSeconds(3 * 3600), ...claims })
    .setProtectedHeader(header as never)
    .sign((typeof key === 'string' ? new TextEncoder().encode(key) : key) as never)
}

/** The headers of a caller whose token has these claims. */
export const signedIn = async (claims = {}) => bearer(await sign(claims))

export async function createKey(alg: string, kid?: string) {
  const { publicKey, privateKey } = await generateKeyPair(alg)
  const jwk = { ...(await exportJWK(publicKey)), kid }
  return { publicKey, jwk, sign: (claims = {}) => sign(claims, privateKey, { alg, kid }) }
}

/** Publishes keys. Assign to `keys`, or to `fault` to answer otherwise. */
export async function startIssuer(keys: { jwk: object }[]) {
  const server = await serve((_, response) => {
    issuer.fetches++
    if (issuer.fault) return issuer.fault(response)
    response.end(JSON.stringify({ keys: issuer.keys.map(({ jwk }) => jwk) }))
  })
  const issuer = { ...closeAfterwards(server), keys, fetches: 0, fault: undefined }
  return issuer
}

/** Expects this refusal on both routes, with nothing sent upstream. */
export async function expectRefusal(stack, options, expected) {
  const before = stack.upstreamRequests().length
  for (const route of ROUTES)
    expect(await stack.refusal({ route, ...options })).toMatchObject(expected)
  expect(stack.upstreamRequests()).toHaveLength(before)
}
