/** Whether two tokens name two users on their face. An empty string stands for no token. */
export function plainlyDiffer(one: string, other: string): boolean {
  if (!one || !other) return one !== other
  const [first, second] = [readClaims(one), readClaims(other)]
  return !!first && !!second && (first.iss !== second.iss || first.sub !== second.sub)
}

/** Whether two JWTs make the same claims, but for when they were issued and when they hold. */
export function isRenewal(one: string, other: string): boolean {
  const [first, second] = [one, other].map((token) => {
    const claims = readClaims(token)
    return claims && JSON.stringify({ ...claims, exp: 0, iat: 0, nbf: 0, jti: 0 })
  })
  return !!first && first === second
}

function readClaims(token: string): Record<string, unknown> | undefined {
  try {
    const payload = token.split('.')[1] ?? ''
    return JSON.parse(atob(payload.replaceAll('-', '+').replaceAll('_', '/')))
  } catch {
    return undefined
  }
}
