import { describe, expect, test } from 'vitest'
import { SECRET, signedIn } from '../http/tokens.ts'
import { ROUTES, startStack, steps } from '../support/index.ts'
import { WRITE } from './pausing.ts'

// Everything that must stay out of the log holds the word "private".
const stack = await startStack({
  vars: { AUTH: { secret: SECRET, pin: { tenant: 'org' } }, MODEL_API_KEY: 'private-key' },
  servers: {
    crm: {
      settings: { headers: { 'X-Key': 'private-credential' } },
      tools: {
        lookup: { run: () => 'private result' },
        fail: { run: () => Promise.reject(new Error('private failure')) },
        save: WRITE,
      },
    },
    down: { fault: (_, response) => Boolean(response.writeHead(500).end('private page')) },
  },
})
const headers = await signedIn({ sub: 'private-user', org: 'private-tenant' })
const TRACE_ID = '0af7651916cd43dd8448eb211c80319c'
const call = (name) => ({ call: name, args: { q: 'private argument' } })
const usage = { usage: { prompt_tokens: 10, completion_tokens: 2, total_tokens: 12 } }

describe.each(ROUTES)('the log line of a run through /%s', (route) => {
  async function logOf(script, act = (stream) => stream.finish()) {
    stack.model.script = script
    const ids = { threadId: crypto.randomUUID(), runId: crypto.randomUUID() }
    const stream = await stack.open({
      route,
      ...ids,
      prompt: 'private question',
      metadata: { record: 'private-record' },
      headers: { ...headers, traceparent: `00-${TRACE_ID}-b7ad6b7169203331-01` },
    })
    await act(stream, ids)
    await expect.poll(() => stack.logs).toEqual([expect.stringContaining(ids.runId)])
    expect(stack.logs[0]).not.toMatch(/private|eyJ/)
    const { threadId, runId, ...line } = JSON.parse(stack.logs[0])
    expect({ threadId, runId }).toEqual(ids)
    return line
  }

  test('has its timings, steps, usage and tools', async () => {
    const ms = expect.any(Number)
    const script = steps(
      [call('crm__lookup'), usage],
      [call('crm__fail'), call('private_name')],
      ['private answer', usage],
    )
    expect(await logOf(script)).toEqual({
      event: 'run',
      traceId: TRACE_ID,
      outcome: 'success',
      model: 'scripted',
      ms,
      firstTokenMs: ms,
      steps: 3,
      usage: { inputTokens: 20, outputTokens: 4, totalTokens: 24 },
      tools: [
        { server: 'crm', tool: 'lookup', ms },
        { server: 'crm', tool: 'fail', ms, error: 'tool_error' },
      ],
      metadataFields: { crm: 2 },
      withheld: [],
      unavailable: [{ server: 'down', reason: 'http_error' }],
    })
  })

  test('tells of a pause', async () => {
    expect(await logOf(steps(call('crm__save')))).toMatchObject({ outcome: 'interrupt', tools: [] })
  })

  test.each([
    ['model_unauthorized', { status: 401, body: { error: { message: 'Bad key private-key' } } }],
    ['model_error', ['private', { chunk: { error: { message: 'private', code: 'broken' } } }]],
    ['model_stream_cut', ['private', { fault: 'end' }]],
  ])('tells of %s', async (code, reply) => {
    expect(await logOf(steps(reply))).toMatchObject({ outcome: 'error', error: { code } })
  })

  test('tells of a hang-up or a stop', async () => {
    const talk = Array.from({ length: 500 }, () => ['private ', { wait: 30 }]).flat()
    const line = await logOf(steps(talk), async (stream, { threadId }) => {
      await stream.until('TEXT_MESSAGE_CONTENT')
      await stream.hangUp()
      if (route === 'threads')
        await stack.request(`/threads/${threadId}/stop`, { method: 'POST', headers })
    })
    expect(line).toMatchObject({ outcome: 'cancelled', steps: 1 })
  })
})
