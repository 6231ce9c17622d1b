import { Hono } from 'hono'
import * as z from 'zod'
import { callObject } from '../storage/bindings.ts'
import {
  askThread,
  encodeCommand,
  type ReadOptions,
  type ThreadCommand,
} from '../storage/commands.ts'
import { retentionMs } from '../storage/lifetime.ts'
import { Refusal } from '../util/errors.ts'
import type { AppContext, AppEnv } from './context.ts'
import { leaseMemory } from './guards.ts'
import { threadOwnerOf } from './identity.ts'
import { check, readRunRequest } from './input.ts'
import { limitRate } from './rate-limit.ts'

const pageQuery = z.object({
  limit: z.coerce.number().int().min(1).max(200).default(50),
  prefix: z.string().default(''),
  cursor: z
    .string()
    .regex(/^(\d{1,15}:|$)/, 'expected the nextCursor of a page')
    .optional(),
})

const mediaQuery = z.object({ media: z.enum(['inline', 'refs']).optional() })

/** Everything under `/threads`. The caller is identified before these. */
export const threadRoutes = new Hono<AppEnv>()
  .get('/', limitRate('reads'), listThreads)
  .post('/:id/runs', limitRate('runs'), leaseMemory, postRun)
  .get('/:id', limitRate('reads'), (c) => forward(c, { do: 'read', ...readOptions(c) }))
  .get('/:id/events', limitRate('reads'), (c) => forward(c, { do: 'events', ...readOptions(c) }))
  .get('/:id/media/:mediaId', limitRate('media reads'), (c) =>
    forward(c, { do: 'media', mediaId: c.req.param('mediaId') }),
  )
  .post('/:id/stop', limitRate('stops'), (c) => forward(c, { do: 'stop' }))
  .delete('/:id', limitRate('deletions'), (c) => {
    const { user, token: userToken } = c.var.caller
    return forward(c, { do: 'delete', caller: { user, userToken } })
  })

async function listThreads(c: AppContext): Promise<Response> {
  const { config, caller } = c.var
  const owner = await threadOwnerOf(caller)
  const query = check(pageQuery, c.req.query(), 'invalid_query')
  const retention = retentionMs(config)
  const expiry = retention ? { owner, before: Date.now() - retention } : undefined
  const page = await callObject(config, 'THREAD_LISTS', { owner }, (list) =>
    list.page(query, expiry),
  )
  return c.json(page, 200, { 'Cache-Control': 'no-store' })
}

async function postRun(c: AppContext): Promise<Response> {
  const owner = await threadOwnerOf(c.var.caller)
  const command = await readRunCommand(c, owner)
  c.var.memory.shrinkTo(command.length)
  return send(c, owner, command)
}

/** A function of its own, so that the parsed request is freed before the thread is waited for. */
async function readRunCommand(c: AppContext, owner: string): Promise<Uint8Array> {
  const options = readOptions(c)
  const request = await readRunRequest(c)
  if (request.threadId !== c.req.param('id'))
    throw new Refusal(422, 'thread_mismatch', "The body's threadId is not the thread in the path.")
  return encodeCommand(c.var.config, owner, { do: 'run', request, ...options })
}

function readOptions(c: AppContext): ReadOptions {
  const { media } = check(mediaQuery, c.req.query(), 'invalid_query')
  return { lastEventId: c.req.header('Last-Event-ID'), mediaRefs: media === 'refs' }
}

async function forward(c: AppContext, command: ThreadCommand): Promise<Response> {
  const owner = await threadOwnerOf(c.var.caller)
  return send(c, owner, encodeCommand(c.var.config, owner, command))
}

async function send(c: AppContext, owner: string, command: Uint8Array): Promise<Response> {
  const reply = await askThread(c.var.config, { owner, threadId: c.req.param('id') }, command)
  // A fetched reply's headers are frozen, and CORS has yet to add its own.
  return new Response(reply.body, reply)
}
