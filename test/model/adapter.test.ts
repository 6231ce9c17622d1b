import { describe, expect, test } from 'vitest'
import { ROUTES, startStack, steps } from '../support/index.ts'

const inputSchema = {
  type: 'object',
  properties: { q: { type: 'string' }, page: { type: 'number' } },
  required: ['q'],
}
const stack = await startStack({
  entry: new URL('adapter.worker.ts', import.meta.url),
  servers: { crm: { tools: { lookup: { inputSchema, run: () => 'Found' } } } },
  vars: { MODEL_OPTIONS: { temperature: 0 } },
})
const { model } = stack
const { crm } = stack.servers

describe.each(ROUTES)("TanStack's OpenAI adapter through /%s", (route) => {
  test('calls tools with the metadata, and without the nulls of strict mode', async () => {
    const usage = { prompt_tokens: 5, completion_tokens: 2, total_tokens: 7 }
    const call = { call: 'crm__lookup', args: { q: 'a', page: null } }
    model.script = steps(['Wait. ', call, { usage }], ['Here.', { usage }])
    const run = await stack.run({ route, metadata: { tenant: 'acme-7' } })
    expect(run).toMatchObject({ ending: 'success', text: 'Wait. Here.' })
    expect(run.last.usage).toMatchObject([{ totalTokens: 14 }])
    expect(crm.calls.map((made) => [made.arguments, made.metadata])).toEqual([
      [{ q: 'a' }, { tenant: 'acme-7' }],
    ])
    const { body, raw, toolResults } = model.requests[1]
    expect([body.model, body.temperature, toolResults]).toEqual(['gpt-5.5', 0, ['Found']])
    expect(raw).not.toContain('acme-7')
  })

  test.each([
    ['broken arguments', [{ call: 'crm__lookup', args: '{"q":' }], 'success'],
    ['the token limit', [{ call: 'crm__lookup', args: '' }, { finish: 'length' }], 'model_length'],
    ['a cut stream', [{ call: 'crm__lookup', args: '' }, { fault: 'end' }], /^model_/],
  ])('runs no call after %s', async (_, reply, ending) => {
    model.script = steps(reply)
    expect((await stack.run({ route })).ending).toMatch(ending)
    expect(crm.calls).toEqual([])
  })

  test('keeps the digits of a long number while it takes out a null', async () => {
    model.script = steps({ call: 'crm__lookup', args: '{"q":9007199254740993,"page":null}' })
    await stack.run({ route })
    expect(crm.received('tools/call')[0].raw).toContain('"arguments":{"q":9007199254740993}')
  })

  test("keeps the provider's words from the client and the log", async () => {
    model.script = steps({ status: 401, body: { error: { message: 'Wrong test-model-key' } } })
    const { ending, events } = await stack.run({ route, runId: `refused-${route}` })
    expect(ending).toBe('model_unauthorized')
    await expect.poll(() => stack.logs.join()).toContain(`refused-${route}`)
    expect(JSON.stringify([events, stack.logs])).not.toContain('test-model-key')
  })
})

test('a stop aborts its request', async () => {
  model.script = steps(['Text', { fault: 'stall' }])
  const stream = await stack.open({ route: 'threads', threadId: 'stopped' })
  await stream.until('TEXT_MESSAGE_CONTENT')
  await stack.request('/threads/stopped/stop', { method: 'POST' })
  await expect.poll(() => model.requests[0].state).toBe('aborted')
})
