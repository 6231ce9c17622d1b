import type { JwtConfig } from '../config/auth.ts'
import { isRecord } from '../util/json.ts'

type Claims = Record<string, unknown>

/** These hold several values, with spaces between them. */
const SCOPE_CLAIMS = ['scope', 'scp']

/** Finds a claim by its exact name, or else by a dotted path. Any step may itself hold dots. */
export function claimOf(claims: Claims, path: string): unknown {
  if (Object.hasOwn(claims, path)) return claims[path]
  for (const [name, inner] of Object.entries(claims)) {
    if (!isRecord(inner) || !path.startsWith(`${name}.`)) continue
    const value = claimOf(inner, path.slice(name.length + 1))
    if (value !== undefined) return value
  }
  return undefined
}

/** The name of the first claim that lacks a value that `AUTH` accepts. */
export function wrongClaim(claims: Claims, auth: JwtConfig): string | undefined {
  if (auth.issuer && ![auth.issuer].flat().some((issuer) => isIssuer(issuer, claims))) return 'iss'
  return Object.entries(auth.claims).find(([name, accepted]) => {
    const value = claimOf(claims, name)
    const values =
      SCOPE_CLAIMS.includes(name) && typeof value === 'string' ? value.split(' ') : [value].flat()
    // As text, since a secret or a dashboard can give only text.
    return !values.some(
      (one) =>
        /^(string|number|boolean)$/.test(typeof one) && accepted.map(String).includes(`${one}`),
    )
  })?.[0]
}

/** Entra has an issuer for each tenant, and publishes it with this placeholder. */
function isIssuer(issuer: string, { iss, tid }: Claims): boolean {
  return iss === (typeof tid === 'string' ? issuer.replace('{tenantid}', () => tid) : issuer)
}
