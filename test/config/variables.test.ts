import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { complaint, read } from './read.ts'

test.each([
  'https://model.test/v1',
  'https://model.test/v1/',
  'https://model.test/v1/chat/completions',
  'https://model.test/v1//chat/completions/',
  'https://model.test/v1/models',
  ' "https://model.test/v1"\r\n',
  '“https://model.test/v1”',
])('the base URL %j works', async (MODEL_BASE_URL) => {
  expect((await read({ MODEL_BASE_URL })).models[0].url).toBe(
    'https://model.test/v1/chat/completions',
  )
})

test('a base URL keeps its query', async () => {
  const { models } = await read({ MODEL_BASE_URL: 'http://localhost:8000?api-version=1' })
  expect(models[0].url).toBe('http://localhost:8000/chat/completions?api-version=1')
})

test.each(['sk-1\n', '\ufeffsk-1\r\n', '"sk-1"', '`sk-1`', '‘sk-1’', 'Bearer sk-1'])(
  'the key %j works',
  async (MODEL_API_KEY) => expect((await read({ MODEL_API_KEY })).models[0].apiKey).toBe('sk-1'),
)

test.each([
  [['https://a.test', 'http://localhost:5173']],
  ['["https://a.test", "http://localhost:5173"]'],
  ['"https://a.test","http://localhost:5173",'],
  ['https://A.test:443/app;http://localhost:5173/'],
  ['https://a.test\r\nhttp://localhost:5173\r\n'],
])('the origins %j work', async (ALLOWED_ORIGINS) => {
  expect((await read({ ALLOWED_ORIGINS })).origins).toEqual([
    'https://a.test',
    'http://localhost:5173',
  ])
})

test.each(['none', 'None\n', '"none"'])('AUTH of %j is none', async (AUTH) => {
  expect((await read({ AUTH })).auth).toBe('none')
})

test('limits have defaults, which a blank leaves alone, and options win', async () => {
  const defaults = (await read({ LIMITS: ' ' })).limits
  expect(defaults).toEqual({
    bodyBytes: 8_388_608,
    messages: 5000,
    steps: 20,
    resultChars: 100_000,
    historyChars: 500_000,
    toolChars: 60_000,
    discoverySeconds: 5,
    toolIdleSeconds: 60,
    toolSeconds: 600,
    modelIdleSeconds: 120,
    storedBytes: 1_073_741_824,
  })
  const LIMITS = '{ "steps": "3", "toolSeconds": 0.5 }'
  expect((await read({ LIMITS })).limits).toEqual({ ...defaults, steps: 3, toolSeconds: 0.5 })
  expect((await read({ LIMITS }, { limits: { steps: 4 } })).limits).toEqual({
    ...defaults,
    steps: 4,
  })
})

test.each([
  [{ AUTH: undefined }, 'AUTH is not set'],
  [{ AUTH: 'hunter' }, 'AUTH must be none, or JSON'],
  [{ AUTH: {} }, 'AUTH needs exactly one of'],
  [{ AUTH: { secret: 'hunter', jwksUrl: 'https://id.test' } }, 'AUTH needs exactly one of'],
  [{ AUTH: { jwksUri: 'https://hunter.test' } }, 'AUTH is invalid: unknown key "jwksUri"'],
  [{ AUTH: { secret: '${KEY}' }, KEY: '\n' }, 'AUTH needs the Worker secret ${KEY}'],
  [{ AUTH: { secret: ' ' } }, 'AUTH.secret is invalid: it is empty'],
  [{ AUTH: { secret: '-----BEGIN PUBLIC KEY-----hunter' } }, 'AUTH.secret is a key or a URL'],
  [{ AUTH: { secret: '{"kty":"RSA","n":"hunter"}' } }, 'AUTH.secret is a key or a URL'],
  [{ AUTH: { secret: 'hunter', audience: [] } }, 'AUTH.audience is invalid'],
  [{ AUTH: { secret: 'hunter', pin: { 'hunter id': 'sub' } } }, 'AUTH.pin has an invalid key'],
  [{ MODEL: undefined }, 'MODEL is not set'],
  [{ MODEL: 'hunter\u200b' }, 'MODEL is invalid'],
  [{ MODEL_BASE_URL: undefined }, 'MODEL_BASE_URL is not set'],
  [{ MODEL_BASE_URL: 'localhost:11434/hunter' }, 'MODEL_BASE_URL is invalid: expected a URL'],
  [{ MODEL_BASE_URL: 'https://a.test/{hunter}/v1' }, 'MODEL_BASE_URL is invalid: a URL cannot'],
  [{ MODEL_API_KEY: 'hunter…' }, 'MODEL_API_KEY is invalid: a line break or a character'],
  [{ MODEL_OPTIONS: '["hunter"]' }, 'MODEL_OPTIONS must be a JSON object'],
  [{ MODEL_OPTIONS: { stream: false } }, 'MODEL_OPTIONS cannot set "stream"'],
  [{ SYSTEM_PROMPT: ['hunter'] }, 'SYSTEM_PROMPT is invalid: expected string'],
  [{ ALLOWED_ORIGINS: 'https://a.test, hunter.test' }, 'ALLOWED_ORIGINS[1] is invalid'],
  [{ ALLOWED_ORIGINS: 'https://*.hunter.test' }, 'ALLOWED_ORIGINS[0] is invalid'],
  [{ LIMITS: { step: 3 } }, 'LIMITS is invalid: unknown key "step"; the keys are bodyBytes,'],
  [{ LIMITS: { steps: 0 } }, 'LIMITS.steps is invalid'],
  [{ LIMITS: { messages: '5.000' } }, 'LIMITS.messages is invalid'],
  [{ LIMITS: { toolSeconds: 1e10 } }, 'LIMITS.toolSeconds is invalid'],
  [{ MCP_SERVER: 'hunter' }, 'MCP_SERVERS is not set, but MCP_SERVER is'],
  [{ mcpServers: 'hunter' }, 'MCP_SERVERS is not set, but mcpServers is'],
  [{ SYSTEM_PROMT: 'hunter' }, 'SYSTEM_PROMPT is not set, but SYSTEM_PROMT is'],
  [{ ALLOWED_ORIGNIS: 'hunter' }, 'ALLOWED_ORIGINS is not set, but ALLOWED_ORIGNIS is'],
  [{ 'MODEL_API_KEY ': 'hunter' }, 'MODEL_API_KEY is not set, but MODEL_API_KEY  is'],
])('%j is refused', async (variables, start) => {
  expect((await complaint(variables)).slice(0, start.length)).toBe(start)
})

test('a near miss is let be once the right name is set, even to a blank', async () => {
  expect((await read({ MCP_SERVER: 'other', MCP_SERVERS: '' })).servers).toEqual([])
})

test('whatever a setting holds, it is read, or refused by name without its text', async () => {
  const key = fc.constantFrom(
    ...'crm mcpServers url headers type auth tools deny metadata require secret jwksUrl issuer pin steps name baseUrl api options __proto__ toString'.split(
      ' ',
    ),
  )
  const text = fc
    .tuple(fc.constantFrom('', 'https://', '${', '{"', '['), fc.string({ maxLength: 3 }))
    .map(([start, end]) => `${start}hunter2x9${end}`)
  const json = fc.anything({
    key,
    values: [text, fc.integer(), fc.constantFrom(null, true)],
    maxDepth: 3,
  })
  const name = fc.constantFrom(
    ...'AUTH MODEL MODEL_BASE_URL MODEL_API_KEY MODEL_API MODEL_HEADERS MODEL_FALLBACKS MODEL_CONTEXT MODEL_OPTIONS SYSTEM_PROMPT MCP_SERVERS ALLOWED_ORIGINS LIMITS'.split(
      ' ',
    ),
  )
  const property = fc.property(name, json, fc.boolean(), async (name, value, asText) => {
    const error = await read({ [name]: asText ? JSON.stringify(value) : value }).then(
      () => undefined,
      (thrown) => thrown,
    )
    if (!error) return
    expect(error.code, error.stack).toBe('invalid_config')
    expect(error.message).toMatch(new RegExp(`^${name}\\b`, 'i'))
    expect(error.message).not.toContain('hunter')
  })
  await fc.assert(property, { seed: 6, numRuns: 1500 })
})
