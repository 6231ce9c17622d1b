import type { ServerConfig } from '../../config/servers.ts'
import type { Access, Credentials } from './access.ts'
import { ServiceCredentials, UserCredentials } from './oauth/credentials.ts'

/** A server together with the credential that one caller reaches it with. */
export interface Target extends ServerConfig {
  /** Callers share what is known of a server only if they have the same key. */
  cacheKey: string
  /** For a server that uses OAuth. */
  credentials?: Credentials
}

export function targetOf(server: ServerConfig, { userToken, connections }: Access): Target {
  const headers =
    server.auth === 'user' && userToken
      ? { ...server.headers, Authorization: `Bearer ${userToken}` }
      : server.headers
  const cacheKey = JSON.stringify([
    server.name,
    server.url,
    server.binding,
    headers,
    server.instructions,
    server.apps,
  ])
  const target: Target = { ...server, headers, cacheKey }
  if (server.auth === 'oauth') target.credentials = new UserCredentials(server, connections)
  if (server.auth === 'client_credentials') target.credentials = new ServiceCredentials(server)
  return target
}

/**
 * Makes the cache key of a server that uses OAuth its caller's own. Call it before the key is used.
 * Resolves to `false` if the user has yet to connect, and rejects with a `TokenError`.
 */
export async function identify(target: Target): Promise<boolean> {
  const identity = target.credentials ? await target.credentials.identity() : ''
  target.cacheKey += identity ?? ''
  return identity !== undefined
}
