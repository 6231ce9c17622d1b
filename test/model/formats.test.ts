import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { ROUTES, startStack } from '../support/index.ts'
import { answers, logLineOf, refusal, startChat, startProvider } from './provider.ts'
import { APIS, STREAMS, USAGE } from './streams.ts'

const provider = await startProvider()
const servers = {
  crm: { tools: { find: { run: ({ q }) => `Found ${q}` }, save: { annotations: {} } } },
}
const vars = {
  MODEL_BASE_URL: provider.url,
  SYSTEM_PROMPT: 'Be brief.',
  MODEL_HEADERS: { 'cf-aig-authorization': 'Bearer ${GATEWAY}' },
  GATEWAY: 'gateway-secret',
}
const stack = await startStack({
  entry: new URL('any-model.worker.ts', import.meta.url),
  servers,
  vars,
})
const using = (model) => ({ headers: { 'x-model': model } })
const find = (q) => ({ name: 'crm__find', args: { q } })
const IMAGES = [
  { type: 'image', source: { type: 'data', mimeType: 'image/png', value: 'AAAA' } },
  { type: 'image', source: { type: 'url', value: 'https://example.com/a.png' } },
  { type: 'image', source: { type: 'url', value: 'data:image/jpg;base64,BBBB' } },
]

describe.each([...APIS, '@ai-sdk/openai', '@ai-sdk/anthropic'])('%s', (model) => {
  test.each(ROUTES)(
    'sends reasoning back across steps, a pause and turns, on /%s',
    async (route) => {
      provider.script = answers(
        { think: 'Two finds.', text: 'Looking.', calls: [find('a'), find('b')] },
        { think: 'Now save.', calls: [{ name: 'crm__save' }] },
        { think: 'All well.', text: 'Saved.' },
      )
      const chat = startChat(stack, route, { ...using(model), metadata: { tenant: 'acme-7' } })
      expect((await chat.approve(await chat.say('Go'))).text).toBe('Saved.')
      provider.script = answers()
      expect((await chat.say('Thanks')).text).toBe('Done.')

      const last = provider.requests.at(-1)
      expect(provider.requests).toHaveLength(4)
      expect(last.order).toBe(
        'user reasoning assistant call call result result reasoning call result reasoning assistant user',
      )
      expect(last.of('reasoning').map(({ text }) => text)).toEqual([
        'Two finds.',
        'Now save.',
        'All well.',
      ])
      expect(last.of('result').map(({ text }) => text)).toEqual(['Found a', 'Found b', 'ok'])
      expect(stack.servers.crm.calls.map(({ metadata }) => metadata)).toEqual(
        Array(3).fill({ tenant: 'acme-7' }),
      )
      expect(JSON.stringify(provider.requests)).not.toContain('acme-7')
    },
  )

  test('reports usage with cache reads and writes', async () => {
    expect((await stack.run(using(model))).last.usage).toEqual([USAGE])
  })

  test('carries images', async () => {
    await startChat(stack, 'agent', using(model)).say([{ type: 'text', text: 'See' }, ...IMAGES])
    const sent = provider.requests[0].of('user')[0].images.map((image) => JSON.stringify(image))
    expect(sent).toEqual(
      [
        /image\/png.*"?AAAA"/,
        /"https:\/\/example.com\/a.png"/,
        /image\/jpeg(;base64,|","data":")BBBB"/,
      ].map((pattern) => expect.stringMatching(pattern)),
    )
  })

  test.each([
    ['length', 'model_length'],
    ['filter', 'model_content_filter'],
  ])('runs no call of an answer that ends in %s', async (ending, code) => {
    provider.script = answers({ text: 'So far', calls: [find('a')], ending })
    expect(await stack.run(using(model))).toMatchObject({
      ending: code,
      text: 'So far',
      last: { usage: [USAGE] },
    })
    expect(stack.servers.crm.calls).toEqual([])
  })

  test('runs no call of an answer that is cut off', async () => {
    provider.script = ({ api }) => ({
      events: STREAMS[api]({ text: 'So far', calls: [{ id: 'a', ...find('a') }] }).slice(0, -2),
    })
    expect(await stack.run(using(model))).toMatchObject({
      ending: 'model_stream_cut',
      text: 'So far',
    })
    expect(stack.servers.crm.calls).toEqual([])
  })

  test("logs the provider's names for an error, and not its words", async () => {
    provider.script = () =>
      refusal('private words', 400, { code: 'unsupported_value', param: 'temperature' })
    const runId = crypto.randomUUID()
    const { events } = await stack.run({ ...using(model), runId })
    const line = await logLineOf(stack, runId)
    expect(line.modelErrors).toMatchObject([
      {
        code: 'model_rejected',
        provider: {
          status: 400,
          type: 'invalid_request_error',
          code: 'unsupported_value',
          param: 'temperature',
        },
      },
    ])
    expect(JSON.stringify([line, events])).not.toContain('private')
  })

  test('is tried again after an overload', async () => {
    const overload = {
      type: 'error',
      sequence_number: 0,
      error: { type: 'overloaded_error', code: 'server_error', message: 'Overloaded' },
    }
    const failures = [{ status: 529 }, { events: [overload] }]
    provider.script = () => failures.shift() ?? 'Done.'
    expect((await stack.run(using(model))).text).toBe('Done.')
    expect(provider.requests).toHaveLength(3)
  })
})

test.each(['responses', '@ai-sdk/openai'])(
  '%s stores nothing, and keeps optional arguments optional',
  async (model) => {
    await stack.run(using(model))
    const [{ body }] = provider.requests
    expect(body).toMatchObject({ store: false, include: ['reasoning.encrypted_content'] })
    expect(body.tools.map(({ strict }) => strict)).toEqual([false, false])
  },
)

test('Responses gets the system prompt, and its words before a call back as commentary', async () => {
  provider.script = answers({ text: 'Looking.', calls: [find('a')] })
  await stack.run(using('responses'))
  const { body, headers } = provider.requests[1]
  expect(body.instructions).toBe('Be brief.')
  expect(body.input[1]).toEqual({
    type: 'message',
    role: 'assistant',
    content: 'Looking.',
    phase: 'commentary',
  })
  expect(headers.authorization).toBe('Bearer test-model-key')
})

test('Messages marks the tools, the system prompt and the last two inputs for caching', async () => {
  provider.script = answers({ calls: [find('a')] }, { calls: [find('b'), find('c')] })
  await stack.run(using('messages'))
  const { body, headers } = provider.requests[2]
  const marks = (blocks) =>
    blocks.map((block) => Number(block.cache_control?.type === 'ephemeral')).join('')
  expect(
    [body.tools, body.system, ...body.messages.map(({ content }) => content)].map(marks),
  ).toEqual(['01', '1', '0', '0', '1', '00', '01'])
  expect(headers).toMatchObject({
    'x-api-key': 'test-model-key',
    'anthropic-version': '2023-06-01',
  })
  expect(headers.authorization).toBeUndefined()
})

test('Messages gets redacted thinking and a long number back as it gave them', async () => {
  const [start, ...rest] = STREAMS.messages({
    calls: [{ id: 'a', name: 'gone', args: '{"id":1915883588174806058}' }],
  })
  const redacted = { type: 'redacted_thinking', data: 'c2VjcmV0' }
  provider.script = answers({
    events: [start, { type: 'content_block_start', index: 9, content_block: redacted }, ...rest],
  })
  await stack.run(using('messages'))
  expect(provider.requests[1].body.messages[1].content[0]).toEqual(redacted)
  expect(provider.requests[1].raw).toContain('"input":{"id":1915883588174806058}')
})

test('usage that came before a cut is reported', async () => {
  provider.script = () => ({ events: STREAMS.messages({ text: 'So far' }).slice(0, 3) })
  const { last } = await stack.run(using('messages'))
  expect(last).toMatchObject({
    code: 'model_stream_cut',
    usage: [{ inputTokens: 100, outputTokens: 1 }],
  })
})

test('a failed response is explained by its error, not by the request that it quotes', async () => {
  const response = {
    instructions: 'Mind the credit balance.',
    error: { code: 'context_length_exceeded' },
  }
  provider.script = () => ({ events: [{ type: 'response.failed', response }] })
  expect((await stack.run(using('responses'))).ending).toBe('model_too_long')
})

test('a stored thread goes on under each format in turn, from settings alone', async () => {
  const persist = mkdtempSync(join(tmpdir(), 'backchannel-'))
  onTestFinished(() => rmSync(persist, { recursive: true }))
  const own = await startStack({ servers, vars, persist })
  const chat = startChat(own, 'threads')
  provider.script = answers(
    { think: 'Hm', calls: [{ name: 'crm__save' }] },
    { think: 'So', text: 'Saved.' },
  )
  let paused = await chat.say('Save')
  for (const MODEL_API of ['responses', 'messages', 'chat-completions']) {
    await own.restart({ vars: { MODEL_API } })
    expect((await chat.approve(paused)).text).toBe('Saved.')
    paused = await chat.say('Again')
    expect(provider.requests.at(-1)).toMatchObject({
      api: MODEL_API,
      headers: { 'cf-aig-authorization': 'Bearer gateway-secret' },
    })
  }
  // No request was refused and sent again.
  expect(provider.requests).toHaveLength(7)
  expect(own.servers.crm.calls).toHaveLength(3)
})
