import { text } from 'node:stream/consumers'
import { beforeEach, expect, TestRunner } from 'vitest'
import { closeAfterwards, serve } from '../support/index.ts'
import { faultIn, readRequest } from './strict.ts'
import { STREAMS } from './streams.ts'

let callsMade = 0

/**
 * A scripted model that speaks all three formats, and refuses what a strict provider would.
 * `script(request)` gives an answer of streams.ts, its text, `{ events }` or `{ status, body }`.
 */
export async function startProvider() {
  const server = closeAfterwards(
    await serve(async (incoming, response) => {
      const api = incoming.url.split('/v1/')[1].replace('/', '-')
      const raw = await text(incoming)
      const request = { raw, headers: incoming.headers, ...readRequest(api, JSON.parse(raw)) }
      provider.requests.push(request)
      const fault = faultIn(request)
      const given = fault ? refusal(fault) : await provider.script(request)
      const reply = typeof given === 'string' ? { text: given } : given
      if (reply.status) {
        response.writeHead(reply.status, { 'content-type': 'application/json', 'retry-after': '0' })
        return response.end(JSON.stringify(reply.body ?? {}))
      }
      const calls = reply.calls?.map((call) => ({ id: `call_${++callsMade}`, ...call }))
      const events = reply.events ?? STREAMS[api]({ ...reply, calls })
      const frames = events.map(
        (event) =>
          `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`,
      )
      response.writeHead(200, { 'content-type': 'text/event-stream' }).end(frames.join(''))
    }),
  )
  const fresh = () => ({ requests: [], script: answers() })
  const provider = { url: `${server.url}/v1`, ...fresh() }
  if (!TestRunner.getCurrentTest()) beforeEach(() => void Object.assign(provider, fresh()))
  return provider
}

/** A script that gives one answer for each step of a turn, and then "Done." */
export const answers =
  (...replies) =>
  ({ step }) =>
    replies[step] ?? 'Done.'

export const refusal = (message, status = 400, more = {}) => ({
  status,
  body: { error: { type: 'invalid_request_error', message, ...more } },
})

/** A chat on either route, which sends what a client of that route would. */
export function startChat(stack, route, options = {}) {
  const threadId = crypto.randomUUID()
  const messages = []
  async function run(added, more = {}) {
    messages.push(...added)
    const sent = route === 'agent' ? messages : added
    const result = await stack.run({ route, threadId, messages: sent, ...options, ...more })
    messages.push(...result.messages)
    return result
  }
  return {
    say: (content, more?) => run([{ id: crypto.randomUUID(), role: 'user', content }], more),
    approve: ({ interrupts }) =>
      run([], {
        resume: interrupts.map(({ id }) => ({
          interruptId: id,
          status: 'resolved',
          payload: { approved: true },
        })),
      }),
  }
}

/** The log line of a run, once it has been written. */
export async function logLineOf(stack, runId) {
  const find = () => stack.logs.find((line) => line.includes('"run"') && line.includes(runId))
  await expect.poll(find).toBeDefined()
  return JSON.parse(find())
}
