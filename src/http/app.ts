import { Hono } from 'hono'
import { configFor } from '../config/config.ts'
import { checkOptionNames, type AppOptions } from '../config/options.ts'
import { problemResponse } from '../run/report.ts'
import { Pauses } from '../storage/pauses.ts'
import { ThreadList } from '../storage/thread-list.ts'
import { Thread } from '../storage/thread.ts'
import { Refusal } from '../util/errors.ts'
import { adminRoutes } from './admin-routes.ts'
import { runAgent } from './agent-route.ts'
import { discardBody } from './body.ts'
import { connectionRoutes } from './connection-routes.ts'
import type { AppEnv } from './context.ts'
import { checkOrigin, identifyCaller, leaseMemory } from './guards.ts'
import { ownerOf } from './identity.ts'
import { oauthRoutes } from './oauth-routes.ts'
import { limitRate } from './rate-limit.ts'
import { SANDBOX_PATH, showSandbox } from './sandbox-route.ts'
import { showStatus } from './status-route.ts'
import { threadRoutes } from './thread-routes.ts'
import { showView } from './view-route.ts'
import { widgetRoutes } from './widget-routes.ts'

/** The Worker's default export, and the Durable Object classes to export beside it. */
export interface App<Env> {
  /** Handles a request to any of the service's routes. */
  fetch(request: Request, env: Env, ctx: ExecutionContext): Response | Promise<Response>
  /** One stored thread, with this app's options. Bind it as `THREADS`. */
  Thread: new (ctx: DurableObjectState, env: object) => Thread
  /** The threads of one owner. Bind it as `THREAD_LISTS`. */
  ThreadList: typeof ThreadList
  /** The open pauses of `/agent`. Bind it as `PAUSES`. */
  Pauses: typeof Pauses
}

/**
 * Builds the chat service as a Cloudflare Worker. A setting that `options` leaves out is read from
 * the Worker's variables. Throws if an option's name is unknown.
 *
 * @example
 * ```ts
 * import { createApp } from 'backchannel'
 *
 * const app = createApp({
 *   systemPrompt: ({ user }) => `You help ${user?.claims?.name ?? 'a guest'} with their tickets.`,
 *   mcpServers: { crm: { url: 'https://crm.example.com/mcp' } },
 * })
 *
 * export default app
 * export const { Thread, ThreadList, Pauses } = app
 * ```
 */
export function createApp<Env extends object = Record<string, unknown>>(
  typedOptions: AppOptions<Env> = {},
): App<Env> {
  checkOptionNames(typedOptions)
  // Inside, `env` is only passed along.
  const options = typedOptions as AppOptions
  const app = new Hono<AppEnv>()
    .get('/health', (c) => c.json({ ok: true }))
    .route('/', widgetRoutes)
    .get(SANDBOX_PATH, showSandbox)
    .use((c, next) => {
      c.set('config', configFor(options, c.env))
      return next()
    })
    .route('/admin', adminRoutes)
    .route('/oauth', oauthRoutes)
    .use(checkOrigin)
    .post('/agent', identifyCaller, limitRate('runs'), leaseMemory, runAgent)
    .post('/apps/view', identifyCaller, limitRate('app requests'), leaseMemory, showView)
    .get('/status', identifyCaller, limitRate('status checks'), showStatus)
    .get('/owner', identifyCaller, async (c) =>
      c.json({ owner: await ownerOf(c.var.caller) }, 200, { 'Cache-Control': 'no-store' }),
    )
    .use('/connections/*', identifyCaller)
    .route('/connections', connectionRoutes)
    .use('/threads/*', identifyCaller)
    .route('/threads', threadRoutes)
    .notFound(() => new Refusal(404, 'not_found', 'No such route.').toResponse())
    .onError(async (error, c) => {
      // What was read is garbage now, and discarding the rest can take a while.
      c.var.memory?.shrinkTo(0)
      await discardBody(c.req.raw, error)
      return problemResponse(error, configFor(options, c.env), c.executionCtx)
    })

  return {
    fetch: app.fetch,
    Thread: class extends Thread {
      constructor(ctx: DurableObjectState, env: object) {
        super(ctx, env, options)
      }
    },
    ThreadList,
    Pauses,
  }
}
