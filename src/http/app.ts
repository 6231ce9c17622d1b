import widgetScript from '#widget-script'
import { Hono } from 'hono'
import { etag } from 'hono/etag'
import { configFor } from '../config/config.ts'
import { checkOptionNames, type AppOptions } from '../config/options.ts'
import { problemResponse } from '../run/report.ts'
import { Pauses } from '../storage/pauses.ts'
import { ThreadList } from '../storage/thread-list.ts'
import { Thread } from '../storage/thread.ts'
import { Refusal } from '../util/errors.ts'
import { runAgent } from './agent-route.ts'
import { discardBody } from './body.ts'
import type { AppEnv } from './context.ts'
import { checkOrigin, identifyCaller, limitRate } from './guards.ts'
import { ownerOf } from './identity.ts'
import { showStatus } from './status-route.ts'
import { threadRoutes } from './thread-routes.ts'

const WIDGET_HEADERS = {
  'Content-Type': 'text/javascript; charset=utf-8',
  'Cache-Control': 'public, max-age=300',
  'Access-Control-Allow-Origin': '*',
  'Cross-Origin-Resource-Policy': 'cross-origin',
  'X-Content-Type-Options': 'nosniff',
}

/** The Worker's default export, and the Durable Object classes to export beside it. */
export interface App<Env> {
  fetch(request: Request, env: Env, ctx: ExecutionContext): Response | Promise<Response>
  Thread: new (ctx: DurableObjectState, env: object) => Thread
  ThreadList: typeof ThreadList
  Pauses: typeof Pauses
}

export function createApp<Env extends object = Record<string, unknown>>(
  typedOptions: AppOptions<Env> = {},
): App<Env> {
  checkOptionNames(typedOptions)
  // Inside, `env` is only passed along.
  const options = typedOptions as AppOptions
  const app = new Hono<AppEnv>()
    .get('/health', (c) => c.json({ ok: true }))
    .get('/widget.js', etag(), (c) => c.body(widgetScript, 200, WIDGET_HEADERS))
    .use((c, next) => {
      c.set('config', configFor(options, c.env))
      return next()
    }, checkOrigin)
    .post('/agent', identifyCaller, limitRate('runs'), runAgent)
    .get('/status', identifyCaller, limitRate('status checks'), showStatus)
    .get('/owner', identifyCaller, async (c) =>
      c.json({ owner: await ownerOf(c.var.caller) }, 200, { 'Cache-Control': 'no-store' }),
    )
    .use('/threads/*', identifyCaller)
    .route('/threads', threadRoutes)
    .notFound(() => new Refusal(404, 'not_found', 'No such route.').toResponse())
    .onError(async (error, c) => {
      await discardBody(c.req.raw)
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
