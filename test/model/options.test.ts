import { expect, test } from 'vitest'
import { chatCompletions } from '../../src/model/chat-completions/index.ts'
import { messages } from '../../src/model/messages/index.ts'
import { responses } from '../../src/model/responses/index.ts'
import { createSigner } from '../../src/model/signatures.ts'

const FORMATS = { 'chat-completions': chatCompletions, responses, messages }
const SHARED = {
  reasoning_effort: 'high',
  max_completion_tokens: 9000,
  temperature: 1,
  other: true,
}
const ADAPTIVE = { type: 'adaptive', display: 'summarized' }

function bodyFor(api, name, options, { url = '', history = [] } = {}) {
  const body = FORMATS[api].request(
    { messages: history, tools: [] },
    { name, url, options },
    createSigner(name),
  )
  return JSON.parse(JSON.stringify(body))
}

test.each([
  ['chat-completions', { reasoning_effort: 'high', max_completion_tokens: 9000 }],
  ['responses', { reasoning: { effort: 'high' }, max_output_tokens: 9000 }],
  ['messages', { output_config: { effort: 'high' }, thinking: ADAPTIVE, max_tokens: 9000 }],
])('the shared options are put in the terms of %s', (api, expected) => {
  const { reasoning_effort, max_completion_tokens, ...body } = bodyFor(api, 'a-model', SHARED)
  expect({ reasoning_effort, max_completion_tokens, ...body }).toMatchObject({
    reasoning_effort: undefined,
    max_completion_tokens: undefined,
    temperature: 1,
    other: true,
    ...expected,
  })
})

test.each([
  ['claude-opus-5-6', 'minimal', ADAPTIVE, 'low'],
  ['claude-sonnet-4-6', 'medium', ADAPTIVE, 'medium'],
  ['claude-opus-5-6', 'none', undefined, 'low'],
  ['claude-opus-4-8', 'none', { type: 'disabled' }, undefined],
  ['claude-haiku-4-5-20251001', 'low', { type: 'enabled', budget_tokens: 2048 }, undefined],
  ['anthropic/claude-opus-4.5', 'high', { type: 'enabled', budget_tokens: 16_000 }, undefined],
  ['claude-sonnet-4-20250514', 'minimal', { type: 'enabled', budget_tokens: 1024 }, undefined],
])('%s gets the effort %s in a form that it takes', (name, reasoning_effort, thinking, effort) => {
  const body = bodyFor('messages', name, { reasoning_effort })
  expect([body.thinking, body.output_config?.effort, body.max_tokens]).toEqual([
    thinking,
    effort,
    32_000,
  ])
})

test("an API's own options go beside the shared ones, and win", () => {
  const reasoning = { summary: 'auto' }
  expect(bodyFor('responses', 'm', { ...SHARED, reasoning }).reasoning).toEqual({
    effort: 'high',
    summary: 'auto',
  })
  const own = { thinking: { type: 'disabled' }, max_tokens: 5 }
  expect(bodyFor('messages', 'm', { ...SHARED, ...own })).toMatchObject(own)
})

test('a model that does not reason is not asked for its reasoning', () => {
  expect(
    ['gpt-4.1', 'gpt-6.1-terra'].map((name) => bodyFor('responses', name, {}).include),
  ).toEqual([null, ['reasoning.encrypted_content']])
})

test.each([
  [
    'https://generativelanguage.googleapis.com/v1beta/openai/chat/completions',
    'skip_thought_signature_validator',
  ],
  ['https://api.deepseek.com/chat/completions', '"reasoning_content":""'],
])("%s gets the data that it demands with another model's call", (url, data) => {
  const history = [
    {
      role: 'assistant',
      reasoning: [],
      text: '',
      calls: [{ id: 'a', name: 'a', arguments: '{}', result: 'ok' }],
    },
  ]
  expect(JSON.stringify(bodyFor('chat-completions', 'm', {}, { url, history }))).toContain(data)
  expect(JSON.stringify(bodyFor('chat-completions', 'm', {}, { history }))).not.toContain(data)
})

test('a Claude that thinks by budget does not think in a turn that began without', () => {
  const name = 'claude-haiku-4-5'
  const user = { role: 'user', content: [{ type: 'text', text: 'Hi' }] }
  const step = (reasoning) => ({
    role: 'assistant',
    reasoning,
    text: '',
    calls: [{ id: 'a', name: 'a', arguments: '{}', result: 'ok' }],
  })
  const own = step([{ text: 'Hm', signature: createSigner(name).pack({ signature: 's' }) }])
  const foreign = step([{ text: 'Hm', signature: undefined }])
  const thinks = (...history) => bodyFor('messages', name, SHARED, { history }).thinking?.type
  expect(thinks(user, foreign)).toBeUndefined()
  expect([thinks(user, own, foreign), thinks(user, foreign, user)]).toEqual(['enabled', 'enabled'])
})
