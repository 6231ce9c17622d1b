import { describe, expect, test } from 'vitest'
import { ROUTES, startStack, steps } from '../support/index.ts'
import { logLineOf } from './provider.ts'

const KEY = 'sk-never-shown'
const stack = await startStack({
  entry: new URL('on-error.worker.ts', import.meta.url),
  vars: { MODEL_API_KEY: KEY },
})
const { model } = stack
const AT_ONCE = { 'retry-after': '0' }
const error = (status, fields, headers = AT_ONCE) => ({ status, body: { error: fields }, headers })

/** Fails once, then answers. Returns the times of the requests. */
function failOnce(reply) {
  const times = []
  model.script = () => (times.push(Date.now()) === 1 ? reply : 'Done.')
  return times
}

describe.each(ROUTES)('a refusal through /%s', (route) => {
  test.each([
    [429, 'model_rate_limited'],
    [503, 'model_unavailable'],
  ])('of status %i is tried three times', async (status, ending) => {
    model.script = () => error(status, {})
    expect(await stack.run({ route })).toMatchObject({ ending })
    expect(model.requests.map(({ raw }) => raw)).toEqual(Array(3).fill(model.requests[0].raw))
  })

  test.each([
    [error(401, { message: `Wrong key ${KEY}` }), 'model_unauthorized'],
    [['Text', { chunk: { error: { message: `Wrong key ${KEY}` } } }], 'model_error'],
  ])('that quotes the key shows it to nobody', async (reply, ending) => {
    model.script = steps(reply)
    const run = await stack.run({ route })
    expect(run.ending).toBe(ending)
    expect(JSON.stringify(run.events)).not.toContain('Wrong key')
    await expect.poll(() => stack.logs.join()).toContain('Wrong key [MODEL_API_KEY]')
    expect(stack.logs.join()).not.toContain(KEY)
  })
})

test.each([
  ['Retry-After', error(429, {}, { 'retry-after': '1' }), 1000],
  ['Retry-After-Ms', error(529, {}, { 'retry-after-ms': '700', 'retry-after': '99' }), 700],
  ["Gemini's body", { status: 429, body: [{ error: { details: [{ retryDelay: '0.7s' }] } }] }, 700],
  ['nothing, after a dropped connection', { fault: 'cut' }, 400],
])('a retry waits as long as %s says', async (_, reply, ms) => {
  const times = failOnce(reply)
  expect(await stack.run()).toMatchObject({ ending: 'success', text: 'Done.' })
  expect(times[1] - times[0]).toBeGreaterThan(ms - 20)
})

test.each([
  ['a status in the stream', { chunk: { error: { code: 502 } } }],
  ['an overload in the stream', { chunk: { error: { type: 'overloaded_error' } } }],
  ['a malformed call', { finish: 'function_call_filter: MALFORMED_FUNCTION_CALL' }],
  ['a status in a JSON body', error(200, { code: 429 })],
])('%s under HTTP 200 is retried before any output', async (_, reply) => {
  failOnce('status' in reply ? reply : [{ delta: { role: 'assistant', content: '' } }, reply])
  expect(await stack.run()).toMatchObject({ ending: 'success', text: 'Done.' })
})

const tomorrow = new Date(Date.now() + 86_400_000).toUTCString()
test.each([
  [error(429, { code: 'insufficient_quota' }), 'model_out_of_credit', 'out of credit'],
  [
    error(429, 'You have used up your daily free allocation'),
    'model_out_of_credit',
    'out of credit',
  ],
  [error(402, {}), 'model_out_of_credit', 'out of credit'],
  [
    error(400, { message: 'Your credit balance is too low' }),
    'model_out_of_credit',
    'out of credit',
  ],
  [error(429, {}, { 'retry-after': '3600' }), 'model_rate_limited', 'busy'],
  [error(503, {}, { 'retry-after': tomorrow }), 'model_unavailable', '503'],
  [error(500, {}, { 'x-should-retry': 'false' }), 'model_unavailable', '500'],
  [error(400, { message: 'API key not valid.' }), 'model_unauthorized', 'MODEL_API_KEY'],
  [error(403, { metadata: { flagged_input: 'x' } }), 'model_content_filter', 'filter'],
  [error(400, { code: 'context_length_exceeded' }), 'model_too_long', 'too long'],
  [
    error(429, { message: 'Request too large for m on tokens per min' }),
    'model_too_long',
    'too long',
  ],
  ...[
    'Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8193',
    'prompt token count of 130000 exceeds the limit of 128000',
    'Prompt exceeds max length',
    'too many tokens: total number of tokens in the prompt cannot exceed 4081',
  ].map((message) => [error(400, { message }), 'model_too_long', 'too long']),
  ...[
    error(403, "Your newly created team doesn't have any credits yet."),
    error(400, { code: 'billing_hard_limit_reached' }),
    error(429, { code: 'billing_not_active' }),
    error(400, { code: 'Arrearage' }),
    error(400, { message: 'Budget has been exceeded! Current cost: 10.1, Max budget: 10.0' }),
  ].map((reply) => [reply, 'model_out_of_credit', 'out of credit']),
  ...[
    error(400, { message: 'registry.ollama.ai/library/gemma:latest does not support tools' }),
    error(404, { message: 'No endpoints found that support tool use.' }),
    error(400, { message: '"auto" tool choice requires --enable-auto-tool-choice' }),
    error(500, { message: 'tools param requires --jinja flag' }),
  ].map((reply) => [reply, 'model_rejected', 'cannot call tools']),
  [error(400, 'Model not found: grok-1'), 'model_not_found', 'check MODEL,'],
  [error(400, { message: 'Unknown Model' }), 'model_not_found', 'check MODEL,'],
  [error(410, { message: 'Deprecated' }), 'model_not_found', 'check MODEL,'],
  [error(400, { code: 'model_decommissioned' }), 'model_not_found', 'check MODEL,'],
  [error(400, { message: 'x is not a valid model ID' }), 'model_not_found', 'check MODEL,'],
  [
    error(400, {
      message: 'Function tools are not supported in /v1/chat/completions. Use /v1/responses.',
    }),
    'model_rejected',
    'set MODEL_API to responses',
  ],
  [
    { chunk: { type: 'error', error: { type: 'insufficient_quota' } } },
    'model_out_of_credit',
    'credit',
  ],
  [error(400, { message: 'Odd' }), 'model_rejected', 'rejected the request (HTTP 400)'],
  [error(404, {}), 'model_not_found', 'MODEL_BASE_URL'],
  [error(200, {}, { 'content-type': 'text/html' }), 'model_rejected', 'MODEL_BASE_URL'],
  [error(307, {}, { location: '/elsewhere' }), 'model_rejected', 'MODEL_BASE_URL'],
  [{ chunk: { error: { code: 401 } } }, 'model_unauthorized', 'MODEL_API_KEY'],
  [{ chunk: { error: 'Odd' } }, 'model_error', 'reported an error'],
])('%j is final, and explained', async (reply, code, words) => {
  failOnce(reply)
  const { last } = await stack.run()
  expect(last).toMatchObject({ code, message: expect.stringContaining(words) })
})

test('a stand-in key, as local servers take, does not hide why a model refuses', async () => {
  const local = await startStack({
    vars: { MODEL_API_KEY: 'x' },
    script: () => error(400, { code: 'context_length_exceeded' }),
  })
  expect((await local.run()).ending).toBe('model_too_long')
})

test('a rejected request with very many tools says how many', async () => {
  failOnce(error(400, { code: 'array_above_max_length' }))
  const tools = Array.from({ length: 129 }, (_, index) => ({ name: `tool${index}` }))
  const { last } = await stack.run({ tools })
  expect(last.message).toMatch(/129 tools.*128.*fewer page tools/)
})

describe('a hang-up', () => {
  test.each([
    ['before the reply begins', [{ fault: 'stall' }]],
    ['in mid-answer', ['Text', { fault: 'stall' }]],
  ])('%s aborts the model request', async (_, reply) => {
    model.script = steps(reply)
    const stream = await stack.open()
    await expect.poll(() => model.requests).toHaveLength(1)
    await stream.hangUp()
    await expect.poll(() => model.requests[0].state).toBe('aborted')
  })

  test('ends the wait for a retry', async () => {
    failOnce(error(429, {}, { 'retry-after': '20' }))
    const stream = await stack.open({ runId: 'waiting' })
    await expect.poll(() => model.requests[0]?.state).toBe('done')
    await stream.hangUp()
    expect(Object.values(await logLineOf(stack, 'waiting'))).toContain('cancelled')
    expect(model.requests).toHaveLength(1)
  })
})

test('a stop ends the wait for a retry', async () => {
  failOnce(error(429, {}, { 'retry-after': '20' }))
  const stream = await stack.open({ route: 'threads', threadId: 'stopped' })
  await expect.poll(() => model.requests[0]?.state).toBe('done')
  await stack.request('/threads/stopped/stop', { method: 'POST' })
  expect(await stream.finish()).toMatchObject({ ending: 'cancelled' })
  expect(model.requests).toHaveLength(1)
})
