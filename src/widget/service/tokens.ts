const OWNER_CLAIM = /^(iss|sub|tid)$|org|tenant/i
const LASTING_CLAIM = /^(?!(exp|iat|nbf|jti)$)/

/**
 * Whether two tokens name the same owner; `undefined` if only the service can tell, as any claim
 * may be pinned and a token need not be a JWT. An empty string stands for no token.
 */
export function isSameOwner(before: string, after: string): boolean | undefined {
  if (before === after) return true
  if (!before || !after) return false
  const [old, fresh] = [readClaims(before), readClaims(after)]
  if (!old || !fresh) return undefined
  const changed = Object.keys({ ...old, ...fresh }).filter(
    (name) => LASTING_CLAIM.test(name) && JSON.stringify(old[name]) !== JSON.stringify(fresh[name]),
  )
  if (changed.length === 0) return true
  return changed.some((name) => OWNER_CLAIM.test(name)) ? false : undefined
}

function readClaims(token: string): Record<string, unknown> | undefined {
  try {
    const payload = token.split('.')[1] ?? ''
    return JSON.parse(atob(payload.replaceAll('-', '+').replaceAll('_', '/')))
  } catch {
    return undefined
  }
}
