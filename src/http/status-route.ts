import { reporter } from '../run/report.ts'
import { serverStatuses } from '../tools/mcp/status.ts'
import { connectionsOf } from './connection-routes.ts'
import type { AppContext } from './context.ts'
import { rateLimiterOf } from './rate-limit.ts'

/** `GET /status`: checks every setting, and asks each of the caller's servers how it is. */
export async function showStatus(c: AppContext): Promise<Response> {
  const { config, caller } = c.var
  config.adminKey()
  config.jurisdiction()
  await config.budgetsFor(caller.user)
  const settings = await config.settingsFor(caller.user)
  const servers = await serverStatuses(
    settings.servers,
    { userToken: caller.token, connections: connectionsOf(c) },
    {
      limits: config.limits(),
      signal: c.req.raw.signal,
      waitUntil: (work) => c.executionCtx.waitUntil(work),
      report: reporter(config, c.executionCtx),
    },
  )
  const status = { servers, rateLimit: Boolean(rateLimiterOf(c)) }
  return c.json(status, 200, { 'Cache-Control': 'no-store' })
}
