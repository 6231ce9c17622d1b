import assert from 'node:assert/strict'
import { once } from 'node:events'
import { Agent, request, type IncomingMessage } from 'node:http'
import { text } from 'node:stream/consumers'
import { createParser } from 'eventsource-parser'
import type { Job } from '../job.ts'
import { timeAnswer, TIMEOUT_MS, type Client } from './client.ts'

/** A POST if it has a body, and else a GET. */
export interface HttpRequest {
  path: string
  headers?: Record<string, string>
  body?: object
}

/** The fields that are read from any contestant's events. */
export interface StreamEvent {
  type?: string
  delta?: string | { text?: string }
  choices?: { delta: { content?: string }; finish_reason: string | null }[]
}

/** How to ask a contestant for a run, and read the events of its reply. */
export interface Protocol {
  run(job: Job, lastEventId?: string): HttpRequest | Promise<HttpRequest>
  /** What the page sends when its user turns to the chat. */
  opening?(job: Job): HttpRequest | Promise<HttpRequest>
  /** What the page sends beside the run, if anything. */
  besideRun?(job: Job): Promise<HttpRequest | undefined>
  textOf(event: StreamEvent): string | undefined
  isSuccess(lastEvent: StreamEvent): boolean
}

/** A client that posts each run, and reads server-sent events. */
export function httpClient(origin: string, protocol: Protocol): Client {
  // No other chat shares its connections: workerd closes idle ones, which would race with a reuse.
  const agent = new Agent({ keepAlive: true })
  let lastEventId: string | undefined

  function encode({ path, headers, body }: HttpRequest) {
    const payload = body && Buffer.from(JSON.stringify(body))
    return async () => {
      const sent = request(origin + path, {
        method: body ? 'POST' : 'GET',
        headers: { 'content-type': 'application/json', accept: 'text/event-stream', ...headers },
        signal: AbortSignal.timeout(TIMEOUT_MS),
        agent,
      })
      const [response] = (await once(sent.end(payload), 'response')) as [IncomingMessage]
      const status = response.statusCode!
      if (status >= 300) assert.fail(`${path} answered ${status}: ${await text(response)}`)
      return response
    }
  }

  async function ask(asked?: HttpRequest) {
    if (asked) await text(await encode(asked)())
  }

  async function readAnswer(job: Job, send: () => Promise<IncomingMessage>) {
    const timer = timeAnswer(job)
    let last: StreamEvent = {}
    const parser = createParser({
      onEvent({ data, id }) {
        if (data === '[DONE]') return
        last = JSON.parse(data)
        lastEventId = id ?? lastEventId
        timer.add(protocol.textOf(last))
      },
    })
    for await (const chunk of (await send()).setEncoding('utf8')) parser.feed(chunk)
    const reply = timer.end()
    assert(protocol.isSuccess(last), `The run ended with ${JSON.stringify(last).slice(0, 500)}`)
    return reply
  }

  return {
    async prepare(job) {
      const send = encode(await protocol.run(job, lastEventId))
      const beside = await protocol.besideRun?.(job)
      return async () => (await Promise.all([readAnswer(job, send), ask(beside)]))[0]
    },
    open: async (job) => ask(await protocol.opening?.(job)),
    close: () => agent.destroy(),
  }
}
