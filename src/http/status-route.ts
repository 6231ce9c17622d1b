import { reportError } from '../run/report.ts'
import type { DiscoveryContext } from '../tools/mcp/catalog.ts'
import { serverStatus } from '../tools/mcp/status.ts'
import type { AppContext } from './context.ts'
import { rateLimiterOf } from './guards.ts'

/** `GET /status`: checks every setting, and asks each of the caller's servers how it is. */
export async function showStatus(c: AppContext): Promise<Response> {
  const { config, caller } = c.var
  const { servers } = await config.settingsFor(caller.user)
  const context: DiscoveryContext = {
    limits: config.limits(),
    signal: c.req.raw.signal,
    waitUntil: (work) => c.executionCtx.waitUntil(work),
    report: (error) => c.executionCtx.waitUntil(reportError(error, config)),
  }
  const statuses = await Promise.all(
    servers.map(
      async (server) => [server.name, await serverStatus(server, caller.token, context)] as const,
    ),
  )
  const status = { servers: Object.fromEntries(statuses), rateLimit: Boolean(rateLimiterOf(c)) }
  return c.json(status, 200, { 'Cache-Control': 'no-store' })
}
