import { expect, test } from 'vitest'
import { complaint, read } from './read.ts'

const GATEWAY = 'https://gateway.test/v1/account/id'

test.each([
  ['https://api.openai.com/v1', undefined, 'https://api.openai.com/v1/responses'],
  ['https://eu.api.openai.com', undefined, 'https://eu.api.openai.com/v1/responses'],
  ['https://api.openai.com/v1/chat/completions', undefined, 'https://api.openai.com/v1/responses'],
  ['https://api.openai.com/v1', 'Chat Completions', 'https://api.openai.com/v1/chat/completions'],
  ['https://api.anthropic.com/', undefined, 'https://api.anthropic.com/v1/messages'],
  [
    'https://api.anthropic.com/v1/',
    ' "chat_completions"',
    'https://api.anthropic.com/v1/chat/completions',
  ],
  [
    'https://api.openai.com.other.test/v1',
    undefined,
    'https://api.openai.com.other.test/v1/chat/completions',
  ],
  [
    'https://a.test/openai/responses/?api-version=1',
    undefined,
    'https://a.test/openai/responses?api-version=1',
  ],
  ['https://a.test/messages', undefined, 'https://a.test/messages'],
  ['https://a.test/v1/responses', 'messages\n', 'https://a.test/v1/messages'],
  [`${GATEWAY}/anthropic`, 'Messages', `${GATEWAY}/anthropic/v1/messages`],
  [`${GATEWAY}/openai`, '/responses', `${GATEWAY}/openai/responses`],
])('%s with MODEL_API %j is asked at %s', async (MODEL_BASE_URL, MODEL_API, url) => {
  const [model] = (await read({ MODEL_BASE_URL, MODEL_API })).models
  expect(model.url).toBe(url)
  expect(url).toContain(`/${model.api.replace('-', '/')}`)
})

test('headers and fallbacks read secrets', async () => {
  const { models } = await read({
    KEY: 'secret\n',
    MODEL_HEADERS: '{ "cf-aig-authorization": "Bearer ${KEY}", "cf-aig-skip-cache": true, }',
    MODEL_FALLBACKS:
      '{ "name": "b", "baseUrl": "https://api.anthropic.com", "apiKey": "{env:KEY}" }',
  })
  expect(models).toMatchObject([
    { headers: { 'cf-aig-authorization': 'Bearer secret', 'cf-aig-skip-cache': 'true' } },
    { name: 'b', api: 'messages', apiKey: 'secret' },
  ])
})

test("what a per-user function returns names no secret, and gets none of the operator's", async () => {
  const model = () => ({ name: 'own', baseUrl: 'https://tenant.test', apiKey: '${KEY}' })
  const { models } = await read({ KEY: 'secret', MODEL_HEADERS: { a: 'secret' } }, { model })
  expect(models).toHaveLength(1)
  expect(JSON.stringify(models)).not.toContain('secret')
})

test('numbers in quotes are numbers', async () => {
  const { models } = await read({
    MODEL_OPTIONS: { temperature: '0.2', max_tokens: null, user: '7' },
  })
  expect(models[0].options).toEqual({ temperature: 0.2, max_tokens: null, user: '7' })
})

test('MODEL_OPTIONS goes to the first model of a list, under its own options', async () => {
  const first = { name: 'a', baseUrl: 'https://a.test', options: { seed: 2 } }
  const { models } = await read({ MODEL_OPTIONS: { seed: 1, top_p: 1 } }, { model: [first, 'b'] })
  expect(models.map(({ options }) => options)).toEqual([{ seed: 2, top_p: 1 }, {}])
})

test.each([
  [{ MODEL_API: 'hunter' }, 'MODEL_API is invalid: expected one of "chat-completions"'],
  [{ MODEL_HEADERS: 'x-key: hunter' }, 'MODEL_HEADERS is not valid JSON'],
  [{ MODEL_HEADERS: { a: 'hunter\nb: c' } }, 'MODEL_HEADERS.a is invalid: a line break'],
  [{ MODEL_HEADERS: { a: '${NONE}' } }, 'MODEL_HEADERS needs the Worker secret ${NONE}'],
  [{ MODEL_FALLBACKS: ['hunter'] }, 'MODEL_FALLBACKS[0] is invalid: expected object'],
  [{ MODEL_FALLBACKS: [{ name: 'hunter' }] }, 'MODEL_FALLBACKS[0].baseUrl is not set'],
  [
    { MODEL_FALLBACKS: [{ model: 'hunter' }] },
    'MODEL_FALLBACKS[0] is invalid: unknown key "model"',
  ],
  [{ MODEL_FALLBACK: 'hunter' }, 'MODEL_FALLBACKS is not set, but MODEL_FALLBACK is'],
  [{ MODEL_OPTIONS: { conversation: 'hunter' } }, 'MODEL_OPTIONS cannot set "conversation"'],
  [{ MODEL_CONTEXT: 'Page, MCP__hunter' }, 'MODEL_CONTEXT[1] is invalid: the model never sees'],
])('%j is refused', async (variables, start) => {
  expect((await complaint(variables)).slice(0, start.length)).toBe(start)
})

const CONTEXT = ['Open page', 'theme', 'other', 'mcp__id', 'MCP_id', ' Mcp__id'].map(
  (description) => ({ description, value: '1' }),
)

test.each([
  [undefined, []],
  ['Open page, theme', ['Open page', 'theme']],
  ['"Open page","theme",', ['Open page', 'theme']],
  ['["theme"]', ['theme']],
  ['```json\n["theme"]\n```', ['theme']],
  ['// What it may see\n["theme"]', ['theme']],
  ['*', ['Open page', 'theme', 'other']],
])('MODEL_CONTEXT of %j lets the model see %j', async (MODEL_CONTEXT, seen) => {
  const { modelContext } = await read({ MODEL_CONTEXT })
  expect(modelContext([null, 7, ...CONTEXT]).map(({ description }) => description)).toEqual(seen)
})
