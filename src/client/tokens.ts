import { shortHash } from './ids.ts'

/** Whether two tokens name two users on their face. An empty string stands for no token. */
export function plainlyDiffer(one: string, other: string): boolean {
  if (!one || !other) return one !== other
  const [first, second] = [readClaims(one), readClaims(other)]
  return !!first && !!second && (first.iss !== second.iss || first.sub !== second.sub)
}

/** Equal for a token and its renewals: JWTs whose claims differ only in their times and id. */
export function fingerprintOf(token: string): string {
  const claims = readClaims(token)
  return token && shortHash(claims ? { ...claims, exp: 0, iat: 0, nbf: 0, jti: 0 } : token)
}

/** The claims of a JWT that names a user, unverified. Any other token has none. */
export function readClaims(token: string): Record<string, unknown> | undefined {
  try {
    const payload = token.split('.')[1] ?? ''
    const claims = JSON.parse(atob(payload.replaceAll('-', '+').replaceAll('_', '/')))
    return claims?.sub === undefined ? undefined : claims
  } catch {
    return undefined
  }
}
