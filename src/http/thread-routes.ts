import { Hono } from 'hono'
import * as z from 'zod'
import { MAX_COMMENT_CHARS, MAX_TITLE_CHARS } from '../protocol/thread-fields.ts'
import { callObject } from '../storage/bindings.ts'
import {
  askThread,
  encodeCommand,
  noSuchThread,
  type ReadOptions,
  type ThreadCommand,
} from '../storage/commands.ts'
import { retentionMs } from '../storage/lifetime.ts'
import { Refusal } from '../util/errors.ts'
import { readBody } from './body.ts'
import type { AppContext, AppEnv } from './context.ts'
import { leaseMemory } from './guards.ts'
import { threadOwnerOf } from './identity.ts'
import { appCallSchema } from './input-schema.ts'
import { check, readAppRequest, readRunRequest, readWarmRequest } from './input.ts'
import { limitRate, networkOf } from './rate-limit.ts'
import { subjectOf } from './subject.ts'

/** Of a body that holds a title or a comment. */
const SMALL_BODY_BYTES = 64 * 1024

const pageQuery = z.object({
  limit: z.coerce.number().int().min(1).max(200).default(50),
  prefix: z.string().default(''),
  q: z.string().max(MAX_TITLE_CHARS).optional(),
  cursor: z
    .string()
    .regex(/^(\d{1,15}:|$)/, 'expected the nextCursor of a page')
    .optional(),
})

const mediaQuery = z.object({ media: z.enum(['inline', 'refs']).optional() })

const titleBody = z.object({
  title: z
    .string()
    .transform((title) =>
      title
        .toWellFormed()
        .replace(/[\s\p{Cc}]+/gu, ' ')
        .trim(),
    )
    .pipe(z.string().min(1, 'it is blank').max(MAX_TITLE_CHARS)),
})

const feedbackBody = z.object({
  messageId: z.string(),
  rating: z.enum(['up', 'down']).nullable(),
  comment: z
    .string()
    .max(MAX_COMMENT_CHARS)
    .nullish()
    .transform((text) => text?.trim() || undefined),
})

/** Everything under `/threads`. The caller is identified before these. */
export const threadRoutes = new Hono<AppEnv>()
  .get('/', limitRate('reads'), listThreads)
  .post('/:id/runs', limitRate('runs'), leaseMemory, postRun)
  .post('/:id/warm', limitRate('warm-ups'), leaseMemory, async (c) => {
    const request = { ...(await readWarmRequest(c)), threadId: c.req.param('id') }
    return forward(c, { do: 'warm', request, network: networkOf(c) })
  })
  .get('/:id', limitRate('reads'), (c) =>
    forward(c, { do: 'read', subject: subjectOf(c), ...readOptions(c) }),
  )
  .get('/:id/events', limitRate('reads'), (c) =>
    forward(c, { do: 'events', subject: subjectOf(c), ...readOptions(c) }),
  )
  .get('/:id/media/:mediaId', limitRate('media reads'), (c) =>
    forward(c, { do: 'media', mediaId: c.req.param('mediaId') }),
  )
  .post('/:id/app-calls', limitRate('app requests'), leaseMemory, async (c) => {
    const { caller, input: call } = await readAppRequest(c, appCallSchema)
    return forward(c, { do: 'appCall', request: { ...caller, threadId: c.req.param('id') }, call })
  })
  .post('/:id/stop', limitRate('stops'), (c) => forward(c, { do: 'stop' }))
  .patch('/:id', limitRate('changes'), leaseMemory, renameThread)
  .post('/:id/feedback', limitRate('changes'), leaseMemory, async (c) =>
    forward(c, {
      do: 'feedback',
      feedback: await readFields(c, feedbackBody),
      user: c.var.caller.user,
    }),
  )
  .delete('/:id', limitRate('changes'), (c) => {
    const { user, token: userToken } = c.var.caller
    return forward(c, { do: 'delete', caller: { user, userToken } })
  })

async function listThreads(c: AppContext): Promise<Response> {
  const { config, caller } = c.var
  const owner = await threadOwnerOf(caller)
  const query = check(pageQuery, c.req.query(), 'invalid_query')
  const retention = retentionMs(config)
  const visit = { owner, subject: subjectOf(c), expiredBefore: retention && Date.now() - retention }
  const page = await callObject(config, 'THREAD_LISTS', { owner }, (list) =>
    list.page(query, visit),
  )
  return c.json(page, 200, { 'Cache-Control': 'no-store' })
}

async function renameThread(c: AppContext): Promise<Response> {
  const owner = await threadOwnerOf(c.var.caller)
  const { title } = await readFields(c, titleBody)
  const id = c.req.param('id')!
  if (await callObject(c.var.config, 'THREAD_LISTS', { owner }, (list) => list.rename(id, title)))
    return c.body(null, 204)
  throw noSuchThread()
}

async function readFields<T>(c: AppContext, schema: z.ZodType<T>): Promise<T> {
  const limits = { ...c.var.config.limits(), bodyBytes: SMALL_BODY_BYTES }
  return check(schema, await readBody(c.req.raw, limits, c.var.memory), 'invalid_body')
}

async function postRun(c: AppContext): Promise<Response> {
  const owner = await threadOwnerOf(c.var.caller)
  const command = await readRunCommand(c, owner)
  c.var.memory.shrinkTo(command.length)
  return send(c, owner, command)
}

/** A function of its own, so that the parsed request is freed before the thread is waited for. */
async function readRunCommand(c: AppContext, owner: string): Promise<Uint8Array> {
  const options = { ...readOptions(c), subject: subjectOf(c), network: networkOf(c) }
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
