import type { Config } from '../config/config.ts'
import type { ServerConfig } from '../config/servers.ts'
import type { RunRequest } from '../run/request.ts'
import type { ConnectionStore } from '../tools/mcp/access.ts'
import type { OAuthServer } from '../tools/mcp/oauth/fetch.ts'
import { digestJson } from '../util/json.ts'
import { callObject } from './bindings.ts'
import type { Connections } from './connections.ts'
import type { Remote } from './objects.ts'

type Caller = Pick<RunRequest, 'user' | 'issuer'>

/**
 * Names the object with a caller's connections. In a tenant they are the user's, whatever else is
 * pinned. Without one, other pins may well stand for tenants, so they are the owner's.
 */
export async function connectionsNameOf({ user, issuer }: Caller, owner: string): Promise<string> {
  const inTenant = user?.tenant !== undefined && [issuer ?? null, user.id, user.tenant]
  return `connections:${inTenant ? await digestJson(inTenant) : owner}`
}

/** Connections share the class of thread lists, so that they need no binding of their own. */
export function callConnections<Result>(
  config: Config,
  name: string,
  call: (connections: Remote<Connections>) => Result,
): Promise<Awaited<Result>> {
  return callObject(config, 'THREAD_LISTS', { owner: name }, (list) => call(list.connections))
}

/** A caller's connections, for a run. Nothing is asked until a server needs a token. */
export function connectionStoreOf(
  config: Config,
  { user, issuer }: Caller,
  owner: string | (() => Promise<string>),
): ConnectionStore {
  let naming: Promise<string> | undefined
  const findName = async () =>
    connectionsNameOf({ user, issuer }, typeof owner === 'string' ? owner : await owner())
  const name = () => (naming ??= findName())
  return {
    name,
    token: async (server, rejected) =>
      callConnections(config, await name(), (all) => all.token(oauthServerOf(server), rejected)),
    demand: async (server, scope) =>
      callConnections(config, await name(), (all) => all.demand(oauthServerOf(server), scope)),
  }
}

/** Revokes and forgets all of one user's connections. Safe to repeat. */
export function eraseConnections(config: Config, name: string): Promise<void> {
  return callConnections(config, name, (all) => all.erase(name))
}

export function oauthServerOf({ url, headers, binding, oauth }: ServerConfig): OAuthServer {
  return { url, headers, binding, oauth }
}
