import { Hono } from 'hono'
import * as z from 'zod'
import { objectOf } from '../storage/bindings.ts'
import { askThread, type ThreadCommand } from '../storage/thread.ts'
import { Refusal } from '../util/errors.ts'
import type { AppContext, AppEnv } from './context.ts'
import { limitRate } from './guards.ts'
import { threadOwnerOf } from './identity.ts'
import { check, readRunRequest } from './input.ts'

const pageQuery = z.object({
  limit: z.coerce.number().int().min(1).max(200).default(50),
  prefix: z.string().default(''),
  cursor: z
    .string()
    .regex(/^(\d{1,15}:|$)/, 'expected the nextCursor of a page')
    .optional(),
})

export const threadRoutes = new Hono<AppEnv>()
  .get('/', async (c) => {
    const list = objectOf(c.var.config, 'THREAD_LISTS', await threadOwnerOf(c.var.caller))
    const page = await list.page(check(pageQuery, c.req.query(), 'invalid_query'))
    return c.json(page, 200, { 'Cache-Control': 'no-store' })
  })
  .post('/:id/runs', limitRate('runs'), (c) =>
    forward(c, async () => {
      const request = await readRunRequest(c)
      if (request.threadId !== c.req.param('id')) {
        throw new Refusal(
          422,
          'thread_mismatch',
          "The body's threadId is not the thread in the path.",
        )
      }
      return { do: 'run', request, lastEventId: c.req.header('Last-Event-ID') }
    }),
  )
  .get('/:id/events', (c) =>
    forward(c, () => ({ do: 'events', lastEventId: c.req.header('Last-Event-ID') })),
  )
  .post('/:id/stop', (c) => forward(c, () => ({ do: 'stop' })))
  .get('/:id', (c) => forward(c, () => ({ do: 'read' })))
  .delete('/:id', (c) => forward(c, () => ({ do: 'delete' })))

async function forward(c: AppContext, command: () => ThreadCommand | Promise<ThreadCommand>) {
  const owner = await threadOwnerOf(c.var.caller)
  const reply = await askThread(c.var.config, owner, c.req.param('id')!, await command())
  // A fetched reply's headers are frozen, and CORS has yet to add its own.
  return new Response(reply.body, reply)
}
