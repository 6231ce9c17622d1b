import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { chatCompletions } from '../../src/model/chat-completions/index.ts'
import { ModelError } from '../../src/model/errors.ts'
import { messages } from '../../src/model/messages/index.ts'
import { providerError } from '../../src/model/provider-errors.ts'
import { responses } from '../../src/model/responses/index.ts'
import { createSigner } from '../../src/model/signatures.ts'
import { EventReader } from '../../src/model/wire/event-reader.ts'
import { withThinkTags } from '../../src/model/wrappers/think-tags.ts'
import { STREAMS } from './streams.ts'

const FORMATS = { 'chat-completions': chatCompletions, responses, messages }
const encode = (text) => new TextEncoder().encode(text)
const toLine = (event) => `data: ${JSON.stringify(event)}`
const joined = (parts, type) =>
  parts.reduce((all, part) => (part.type === type ? all + part.delta : all), '')

function decode(api, pieces) {
  const parts = []
  const reader = new EventReader(FORMATS[api], {
    emit: (part) => parts.push(part),
    signer: createSigner('scripted'),
    maxBytes: 1_000_000,
    explain: (reply) => providerError(reply, 0),
  })
  for (const piece of pieces) reader.feed(piece)
  reader.end()
  return parts
}
const decodeEvents = (api, events) =>
  decode(
    api,
    events.map((event) => encode(`${toLine(event)}\n\n`)),
  )

describe.each(Object.keys(FORMATS))('%s', (api) => {
  test('a stream split at any byte gives the same answer', async () => {
    const texts = fc.string({ unit: 'binary', minLength: 1, maxLength: 4 })
    const lineEnd = fc.constantFrom('\n', '\r\n', '\r')
    const property = fc.property(texts, lineEnd, fc.boolean(), (text, end, closed) => {
      const events = STREAMS[api]({ text, calls: [{ id: 'a', name: 'tool', args: { text } }] })
      const lines = [': comment', ...events.map(toLine), ...(closed ? ['data: [DONE]', ''] : [])]
      const bytes = encode(lines.join(end + end))
      const whole = decode(api, [bytes])
      expect([joined(whole, 'text'), joined(whole, 'call-delta')]).toEqual([
        text,
        JSON.stringify({ text }),
      ])

      const splits = Array.from(bytes, (_, at) => [bytes.subarray(0, at), bytes.subarray(at)])
      splits.push(Array.from(bytes, (byte) => Uint8Array.of(byte)))
      const answers = new Set(splits.map((pieces) => JSON.stringify(decode(api, pieces))))
      expect([...answers]).toEqual([JSON.stringify(whole)])
    })
    await fc.assert(property, { seed: 1, numRuns: api === 'chat-completions' ? 30 : 6 })
  })

  test('a stream cut before its finish reason is never taken for whole', () => {
    const events = STREAMS[api]({
      think: 'Hm',
      text: 'Hi',
      calls: [{ id: 'a', name: 'tool', args: {} }],
    })
    const finish = events.findIndex((event) =>
      /"(finish|stop)_reason":"|\.completed/.test(JSON.stringify(event)),
    )
    expect(finish).toBeGreaterThan(2)
    for (let count = 0; count <= finish; count++) {
      expect(() => decodeEvents(api, events.slice(0, count))).toThrow('broke off')
    }
  })

  test('any value in any field gives well-typed parts or a model error', async () => {
    const usual = STREAMS[api]({
      think: 'Hm',
      text: 'Hi',
      calls: [{ id: 'a', name: 'tool', args: {} }],
    })
    const spoil = (value) => {
      if (typeof value !== 'object' || !value) return odd(fc.constant(value))
      if (Array.isArray(value)) return odd(fc.tuple(...value.map(spoil)))
      return odd(
        fc.record(Object.fromEntries(Object.entries(value).map(([key, it]) => [key, spoil(it)]))),
      )
    }
    const odd = (kept) => fc.oneof({ arbitrary: kept, weight: 25 }, fc.jsonValue({ maxDepth: 2 }))
    await fc.assert(
      fc.property(fc.tuple(...usual.map(spoil)), (events) => isSound(api, events)),
      { seed: 1, numRuns: 500 },
    )
  })
})

function isSound(api, events) {
  let parts
  try {
    parts = decodeEvents(api, events)
  } catch (error) {
    return error instanceof ModelError && /^model_(error|stream_cut)$/.test(error.code)
  }
  return parts.every(
    ({ usage = {}, ...part }) =>
      Object.values(part).every((value) => typeof value === 'string') &&
      Object.values(usage).every((count) => count === undefined || Number.isSafeInteger(count)),
  )
}

test("chat completions' rarer fields, of any type, give well-typed parts or a model error", async () => {
  const odd = (usual) => fc.oneof({ arbitrary: usual, weight: 9 }, fc.jsonValue({ maxDepth: 2 }))
  const fields = (shape) => odd(fc.record(shape, { requiredKeys: [] }))
  const list = (shape) => odd(fc.array(fields(shape), { minLength: 1, maxLength: 2 }))
  const text = odd(fc.constantFrom('', 'a', '{}', 'reasoning.text'))
  const delta = fields({
    content: fc.oneof(text, list({ text, thinking: list({ text }) })),
    reasoning: text,
    reasoning_details: list({ type: text, text, index: text }),
    tool_calls: list({
      index: odd(fc.nat(1)),
      id: text,
      function: fields({ name: text, arguments: text }),
      extra_content: text,
    }),
  })
  const completion = fields({
    choices: list({ delta, finish_reason: text }),
    usage: fields({ prompt_tokens: text, prompt_tokens_details: text }),
  })
  const stop = { choices: [{ finish_reason: 'stop' }] }
  const property = fc.property(fc.array(completion, { maxLength: 3 }), (completions) =>
    isSound('chat-completions', [...completions, stop]),
  )
  await fc.assert(property, { seed: 1, numRuns: 1000 })
})

test('a message that comes whole in its first event is read', () => {
  const content = [{ type: 'tool_use', id: 'a', name: 'tool', input: { q: 1 } }]
  const start = { type: 'message_start', message: { content, stop_reason: 'tool_use' } }
  expect(decodeEvents('messages', [start, { type: 'message_stop' }])).toEqual([
    { type: 'call', id: 'a', name: 'tool' },
    { type: 'call-input', id: 'a', arguments: '{"q":1}' },
  ])
})

describe('Responses from a server that', () => {
  const answer = {
    think: 'Hm',
    text: 'Hi',
    calls: [
      { id: 'a', name: 'tool', args: { q: 1 } },
      { id: 'b', name: 'tool', args: { q: 2 } },
    ],
  }
  let count = 0
  test.each([
    [
      'changes ids',
      (events) =>
        JSON.parse(JSON.stringify(events), (key, it) =>
          /^(item_)?id$/.test(key) ? `${++count}` : it,
        ),
    ],
    ['gives no index', (events) => events.map((event) => ({ ...event, output_index: undefined }))],
    ['sends no deltas', (events) => events.filter(({ type }) => !type.endsWith('.delta'))],
    [
      'sends only whole items',
      (events) => events.filter(({ type }) => /item.done|completed/.test(type)),
    ],
    ['sends only the response', (events) => events.slice(-1)],
    ['ends no item', (events) => events.filter(({ type }) => !type.endsWith('.done'))],
  ])('%s give the whole answer once', (_, change) => {
    const parts = decodeEvents('responses', change(STREAMS.responses(answer)))
    const inputOf = (id) => {
      const own = parts.filter((part) => part.id === id)
      return (
        own.findLast(({ type }) => type === 'call-input')?.arguments ?? joined(own, 'call-delta')
      )
    }
    expect([joined(parts, 'reasoning'), joined(parts, 'text')]).toEqual(['Hm', 'Hi'])
    expect(parts.filter(({ type }) => type === 'call').map(({ id }) => inputOf(id))).toEqual([
      '{"q":1}',
      '{"q":2}',
    ])
    expect(parts.filter(({ type }) => type === 'reasoning-signature')).toHaveLength(1)
  })
})

test.each([
  ['<think>Hm <b> </thin</think>\n\nHi <think>', 'Hm <b> </thin', 'Hi <think>'],
  ['\n<think></think>Hi', '', 'Hi'],
  ['<think>Never closed </', 'Never closed </', ''],
  ['  <thinker> is a tag', '', '  <thinker> is a tag'],
  ['Use <think>a</think>', '', 'Use <think>a</think>'],
  ['<', '', '<'],
])(
  'the text %j, split anywhere, is the reasoning %j and the answer %j',
  async (text, ...expected) => {
    for (let first = 0; first <= text.length; first++) {
      for (let second = first; second <= text.length; second++) {
        const deltas = [text.slice(0, first), text.slice(first, second), text.slice(second)]
        const stream = async (_prompt, _signal, emit) =>
          deltas.forEach((delta) => emit({ type: 'text', delta }))
        const parts = []
        await withThinkTags({ stream }).stream({}, undefined, (part) => parts.push(part))
        expect([joined(parts, 'reasoning'), joined(parts, 'text')]).toEqual(expected)
      }
    }
  },
)
