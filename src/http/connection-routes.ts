import { Hono } from 'hono'
import type { ServerConfig } from '../config/servers.ts'
import type { ConnectionStatus, ConnectionTicket } from '../protocol/connections.ts'
import { reporter } from '../run/report.ts'
import {
  callConnections,
  connectionsNameOf,
  connectionStoreOf,
} from '../storage/connection-store.ts'
import { oauthServerOf } from '../storage/connection-store.ts'
import { serverKeyOf } from '../storage/connections.ts'
import type { ConnectionStore } from '../tools/mcp/access.ts'
import { forgetGrants } from '../tools/mcp/oauth/credentials.ts'
import { asRefusal, Refusal } from '../util/errors.ts'
import type { AppContext, AppEnv } from './context.ts'
import { ownerOf } from './identity.ts'
import { unauthorized } from './jwt.ts'
import { issueTicket, ownUrlsOf } from './oauth-routes.ts'
import { limitRate } from './rate-limit.ts'
import { subjectOf } from './subject.ts'

const NO_STORE = { 'Cache-Control': 'no-store' }

/** The routes under `/connections`: the accounts that a caller has at servers with OAuth. */
export const connectionRoutes = new Hono<AppEnv>()
  .get('/', limitRate('connection checks'), async (c) => {
    const statuses = await statusesOf(c, await oauthServers(c))
    const connections = statuses.map(({ server, connected }) => ({ server, connected }))
    return c.json({ connections }, 200, NO_STORE)
  })
  .get('/:server', limitRate('connection checks'), async (c) => {
    const [status] = await statusesOf(c, [await namedServer(c)])
    return c.json(status, 200, NO_STORE)
  })
  .post('/:server', limitRate('sign-ins'), async (c) => c.json(await begin(c), 200, NO_STORE))
  .delete('/:server', limitRate('changes'), async (c) => {
    const name = await nameOf(c)
    const serverKey = await serverKeyOf(await namedServer(c))
    await callConnections(c.var.config, name, (all) => all.disconnect(serverKey))
    forgetGrants(name)
    return c.body(null, 204)
  })

/** The caller's connections. One with neither a user nor a client key has none. */
export function connectionsOf(c: AppContext): ConnectionStore | undefined {
  const { config, caller } = c.var
  if (!caller.user && !caller.clientKey) return undefined
  return connectionStoreOf(config, caller, () => ownerOf(caller))
}

async function begin(c: AppContext): Promise<ConnectionTicket> {
  const { config } = c.var
  const subject = subjectOf(c)
  const name = await nameOf(c)
  const server = await namedServer(c)
  const own = ownUrlsOf(c)
  const state = await callConnections(config, name, (all) =>
    all.begin(oauthServerOf(server), own),
  ).catch((error: unknown) => {
    throw asRefusal(error) ?? cannotConnect(c, server, error)
  })
  const attempt = { name, subject, serverKey: await serverKeyOf(server), state: state! }
  return issueTicket(c, { ...attempt, server: server.name })
}

function cannotConnect(c: AppContext, { name }: ServerConfig, error: unknown): Refusal {
  reporter(c.var.config, c.executionCtx)(error)
  // Any other message may quote the issuer. The name is all that a Durable Object's error keeps.
  const isOurs = error instanceof Error && error.name === 'OAuthSetupError'
  const problem = isOurs ? error.message : 'it does not describe its sign-in as MCP requires'
  return new Refusal(502, 'connection_failed', `${name} cannot be connected: ${problem}.`)
}

async function statusesOf(c: AppContext, servers: ServerConfig[]): Promise<ConnectionStatus[]> {
  if (servers.length === 0) return []
  const statuses = await callConnections(c.var.config, await nameOf(c), (all) =>
    all.statuses(servers.map(oauthServerOf)),
  )
  return servers.map(({ name }, index) => ({ server: name, ...statuses[index]! }))
}

async function nameOf(c: AppContext): Promise<string> {
  const { caller } = c.var
  if (caller.user || caller.clientKey) return connectionsNameOf(caller, await ownerOf(caller))
  throw unauthorized('Connections need a signed-in user, or an X-Client-Key header.')
}

async function oauthServers(c: AppContext): Promise<ServerConfig[]> {
  const { servers } = await c.var.config.settingsFor(c.var.caller.user)
  return servers.filter(({ auth }) => auth === 'oauth')
}

async function namedServer(c: AppContext): Promise<ServerConfig> {
  const server = (await oauthServers(c)).find(({ name }) => name === c.req.param('server'))
  if (server) return server
  throw new Refusal(404, 'not_found', 'No server of this name has "auth": "oauth".')
}
