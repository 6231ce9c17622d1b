import type { ServerConfig } from '../../config/servers.ts'
import type { Access } from './access.ts'

/** A server together with the credential that one caller reaches it with. */
export interface Target extends ServerConfig {
  /** Callers share what is known of a server only if they have the same key. */
  cacheKey: string
}

export function targetOf(server: ServerConfig, { userToken }: Access): Target {
  const headers =
    server.auth === 'user' && userToken
      ? { ...server.headers, Authorization: `Bearer ${userToken}` }
      : server.headers
  const cacheKey = JSON.stringify([server.name, server.url, server.binding, headers])
  return { ...server, headers, cacheKey }
}
