import assert from 'node:assert/strict'
import { once } from 'node:events'
import { request, type IncomingMessage } from 'node:http'
import { text } from 'node:stream/consumers'
import { createParser } from 'eventsource-parser'
import type { Contestant, StreamEvent } from './contestants.ts'
import type { Job } from './job.ts'

const TIMEOUT_MS = 60_000

/** Builds a job's request. The function that it returns sends it, and times the reply. */
export async function prepareRun(origin: string, contestant: Contestant, job: Job) {
  const { path, headers, body } = await contestant.request(job)
  const payload = Buffer.from(JSON.stringify(body))

  return async () => {
    const start = performance.now()
    const sent = request(origin + path, {
      method: 'POST',
      headers: { 'content-type': 'application/json', accept: 'text/event-stream', ...headers },
      signal: AbortSignal.timeout(TIMEOUT_MS),
      // A new connection each time: workerd closes idle ones, which would race with a reuse.
      agent: false,
    })
    const [response] = (await once(sent.end(payload), 'response')) as [IncomingMessage]
    if (response.statusCode !== 200) assert.fail(`${response.statusCode}: ${await text(response)}`)

    let answer = ''
    let firstTokenMs = NaN
    let tokens = 0
    let trailMs = 0
    let last: StreamEvent = {}
    const parser = createParser({
      onEvent({ data }) {
        if (data === '[DONE]') return
        last = JSON.parse(data)
        const delta = contestant.textOf(last) ?? ''
        if (!delta) return
        if (!answer) firstTokenMs = performance.now() - start
        trailMs = Math.max(trailMs, performance.now() - job.sentAt[tokens]!)
        // Each token ends in a space.
        tokens += delta.split(' ').length - 1
        answer += delta
      },
    })
    for await (const chunk of response.setEncoding('utf8')) parser.feed(chunk)
    const wholeRunMs = performance.now() - start
    assert(contestant.isSuccess(last), `The run ended with ${JSON.stringify(last).slice(0, 500)}`)
    return { answer, firstTokenMs, trailMs, wholeRunMs }
  }
}
