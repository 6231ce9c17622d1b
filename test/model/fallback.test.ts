import { describe, expect, test } from 'vitest'
import { ROUTES, startStack, steps } from '../support/index.ts'
import { answers, logLineOf, refusal, startProvider } from './provider.ts'

const spare = await startProvider()
const vars = {
  MODEL_HEADERS: { 'x-gateway': 'gateway-secret' },
  MODEL_OPTIONS: { temperature: 0 },
  MODEL_FALLBACKS: [
    {
      name: 'second',
      baseUrl: `${spare.url}/messages`,
      apiKey: '${SPARE_KEY}',
      options: { top_k: 5 },
    },
    { name: 'third', baseUrl: spare.url },
  ],
  SPARE_KEY: 'spare-key',
}
const servers = { crm: { tools: { find: {} } } }
const entry = new URL('on-error.worker.ts', import.meta.url)
const stack = await startStack({ entry, servers, vars })
const { model } = stack
const FIND = { calls: [{ name: 'crm__find' }] }

describe.each(ROUTES)('through /%s', (route) => {
  test.each([
    ['a wrong key', refusal('Wrong gateway-secret', 401), 'model_unauthorized'],
    ['a retired model', { status: 410 }, 'model_not_found'],
    ['a window that is too small', refusal('prompt is too long'), 'model_too_long'],
    ['an empty answer', [], 'model_empty'],
  ])('%s gives way to the next model, for the whole run', async (_, reply, code) => {
    model.script = () => reply
    spare.script = answers(FIND, FIND)
    const runId = crypto.randomUUID()
    expect(await stack.run({ route, runId })).toMatchObject({ ending: 'success', text: 'Done.' })
    expect([model.requests.length, spare.requests.length]).toEqual([1, 3])
    expect(await logLineOf(stack, runId)).toMatchObject({
      model: 'second',
      modelErrors: [{ model: 'scripted', code }],
    })
    const reported = (line) => line.startsWith('onError') && line.endsWith(runId)
    await expect.poll(() => stack.logs.filter(reported)).toHaveLength(1)
    expect(stack.logs.join()).not.toContain('gateway-secret')
  })

  test.each(['Text', { reasoning: 'Hm' }])(
    'a model that fails after %j is not replaced',
    async (output) => {
      model.script = steps([output, { fault: 'end' }])
      expect((await stack.run({ route })).ending).toBe('model_stream_cut')
      expect(spare.requests).toEqual([])
    },
  )
})

test('a fallback takes no key, header, option or API from another model', async () => {
  model.script = () => ({ status: 401 })
  spare.script = ({ api }) => (api === 'messages' ? { status: 404 } : 'Done.')
  await stack.run()
  const [second, third] = spare.requests
  expect(second).toMatchObject({
    headers: { 'x-api-key': 'spare-key' },
    body: { model: 'second', top_k: 5 },
  })
  expect(third).toMatchObject({ api: 'chat-completions', body: { model: 'third' } })
  expect(JSON.stringify(spare.requests)).not.toMatch(/test-model-key|gateway|temperature/)
  expect(JSON.stringify(third)).not.toMatch(/spare-key|top_k|authorization/)
})

test("when all fail for good, the run ends with the first model's error", async () => {
  model.script = () => ({ status: 402 })
  spare.script = () => ({ status: 404 })
  expect((await stack.run()).ending).toBe('model_out_of_credit')
})

test('once each was asked, those whose failure may pass are asked again', async () => {
  model.script = () => ({ status: 402 })
  spare.script = ({ api }) => ({ status: api === 'messages' ? 503 : 404 })
  expect((await stack.run()).ending).toBe('model_unavailable')
  expect(model.requests).toHaveLength(1)
  expect(spare.requests.map(({ body }) => body.model)).toEqual([
    'second',
    'third',
    'second',
    'second',
  ])
})

test('later runs do not wait for a silent model, but ask it if the others fail', async () => {
  const own = await startStack({ vars: { ...vars, LIMITS: { modelIdleSeconds: 2 } } })
  own.model.script = () => ({ fault: 'stall' })
  expect([(await own.run()).text, (await own.run()).text]).toEqual(['Done.', 'Done.'])
  expect(own.model.requests).toHaveLength(1)

  own.model.script = steps('Back.')
  spare.script = () => ({ status: 404 })
  expect((await own.run()).text).toBe('Back.')
})

test('in code, a list may mix AI SDK models and endpoints', async () => {
  const own = await startStack({
    entry: new URL('any-model.worker.ts', import.meta.url),
    vars: { MODEL_BASE_URL: spare.url },
  })
  spare.script = ({ api }) => (api === 'messages' ? { status: 503 } : 'Done.')
  expect((await own.run({ headers: { 'x-model': '@ai-sdk/anthropic,responses' } })).text).toBe(
    'Done.',
  )
  expect(spare.requests.map(({ api }) => api)).toEqual(['messages', 'responses'])
})
