import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { readLimits } from '../../src/config/limits.ts'
import { chatCompletions } from '../../src/model/chat-completions/index.ts'
import { fitHistory, sizeOf } from '../../src/model/history/fit.ts'
import { toPromptMessages } from '../../src/model/history/messages.ts'
import { STUB_CHARS } from '../../src/model/history/notes.ts'
import { readRecent } from '../../src/model/history/recent.ts'
import { messages } from '../../src/model/messages/index.ts'
import { responses } from '../../src/model/responses/index.ts'
import { createSigner } from '../../src/model/signatures.ts'
import { userMessage } from '../support/index.ts'
import { faultIn, readRequest } from './strict.ts'
import { answer, toolCall, toolResult } from './wire.ts'

const FORMATS = { 'chat-completions': chatCompletions, responses, messages }

function fit(history, limits) {
  const recent = readRecent({ newestFirst: history.toReversed(), length: history.length }, limits)
  return fitHistory(toPromptMessages(recent.messages), limits.historyChars)
}

const text = fc.constantFrom('', ' ', 'Hi', 'a\ud83d', '😀'.repeat(400), 'x'.repeat(3000))
const id = fc.constantFrom('', 'a', 'b', 'call00001', 'functions.x:0', 'x'.repeat(300))
const encryptedValue = fc.constantFrom(undefined, 'raw', '{"from":1,"signature":"x"}')
const part = fc.oneof(
  fc.record({ type: fc.constant('text'), text }),
  fc.record({
    type: fc.constantFrom('image', 'audio', 'document'),
    source: fc.record({
      type: fc.constantFrom('data', 'url', 'file'),
      value: fc.constant('AAAA'),
      mimeType: fc.constant('image/png'),
    }),
  }),
)
const content = fc.oneof(text, fc.array(part, { maxLength: 2 }))
const call = fc.record({
  id,
  function: fc.record({
    name: fc.constantFrom('a', '', 'a b'),
    arguments: fc.constantFrom('{}', '', '[]', '{"q":', '{"q":"\\ud83d"}'),
  }),
  encryptedValue,
})
const message = fc.oneof(
  fc.record({ role: fc.constant('user'), content }),
  fc.record({
    role: fc.constant('assistant'),
    content: text,
    toolCalls: fc.array(call, { maxLength: 2 }),
  }),
  fc.record({ role: fc.constant('tool'), toolCallId: id, content }),
  fc.record({ role: fc.constant('reasoning'), content: text, encryptedValue }),
)
const historyChars = fc.constantFrom(500, 2000, 500_000)

test.each(Object.keys(FORMATS))(
  'any history becomes a request that a strict provider of %s takes',
  async (api) => {
    const property = fc.property(
      fc.array(message, { maxLength: 12 }),
      historyChars,
      (history, historyChars) => {
        const prompt = { messages: fit(history, readLimits({ historyChars })), tools: [] }
        const body = FORMATS[api].request(
          prompt,
          { name: 'm', url: '', options: {} },
          createSigner('m'),
        )
        expect(
          faultIn(readRequest(api, JSON.parse(JSON.stringify({ ...body, tools: [] })))),
        ).toBeUndefined()
      },
    )
    await fc.assert(property, { seed: 1, numRuns: 1000 })
  },
)

test('any history fits, unless its latest turn alone does not', async () => {
  const property = fc.property(
    fc.array(message, { maxLength: 12 }),
    historyChars,
    (history, historyChars) => {
      const fitted = fit(history, readLimits({ historyChars }))
      return (
        sizeOf(fitted) <= historyChars || fitted.filter(({ role }) => role === 'user').length === 1
      )
    },
  )
  await fc.assert(property, { seed: 1, numRuns: 2000 })
})

const turn = (n, size) => [
  userMessage(`Ask ${n}`),
  answer(null, [toolCall(`c${n}`)]),
  toolResult(`c${n}`, 'x'.repeat(size)),
  answer('Done.'),
]

test('fifty turns of large results all stay', () => {
  const history = Array.from({ length: 50 }, (_, n) => turn(n, 100_000))
    .flat()
    .slice(0, -1)
  expect(fit(history, readLimits({})).filter(({ role }) => role === 'user')).toHaveLength(50)
})

test('under a small limit too, large results go before their turns', () => {
  const history = [0, 1, 2].flatMap((n) => turn(n, 100_000)).slice(0, -1)
  const fitted = fit(history, readLimits({ historyChars: 2000 }))
  expect(fitted.filter(({ role }) => role === 'user')).toHaveLength(3)
})

test('old turns leave room for the results of the latest', () => {
  const old = Array.from({ length: 100 }, () => [
    userMessage('x'.repeat(9000)),
    answer('Done.'),
  ]).flat()
  const fitted = fit([...old, ...turn(0, 100_000).slice(0, 3)], readLimits({}))
  expect(fitted.at(-1).calls[0].result).toHaveLength(100_000)
  expect(sizeOf(fitted)).toBeGreaterThan(490_000)
})

test('a cut takes at most a third more than it must, and leaves the latest turn whole', async () => {
  const size = fc.integer({ min: 0, max: 2000 })
  const turns = fc.array(fc.tuple(size, size), { minLength: 1, maxLength: 80, size: 'max' })
  const limits = readLimits({ historyChars: 30_000 })
  const property = fc.property(turns, (sizes) => {
    const history = sizes
      .flatMap(([asked, result], n) =>
        turn(n, result).with(0, userMessage(`${n}${'x'.repeat(asked)}`)),
      )
      .slice(0, -1)
    const fitted = fit(history, limits)
    let most = toPromptMessages(history)
    while (sizeOf(most.slice(0, -2), STUB_CHARS) + sizeOf(most.slice(-2)) > limits.historyChars)
      most = most.slice(3)
    expect(sizeOf(fitted)).toBeLessThanOrEqual(limits.historyChars)
    expect(fitted.length).toBeGreaterThanOrEqual((most.length * 2) / 3)
    expect(fitted.at(-1).calls[0].result.length).toBeGreaterThanOrEqual(sizes.at(-1)[1])
  })
  await fc.assert(property, { seed: 1, numRuns: 300 })
})

test('images beyond bodyBytes become notes, and their turns stay', () => {
  const source = { type: 'data', mimeType: 'image/png', value: 'A'.repeat(600) }
  const history = [1, 2, 3].flatMap(() => [
    userMessage([{ type: 'image', source }]),
    answer('Nice.'),
  ])
  const asked = fit(history.slice(0, -1), readLimits({ bodyBytes: 1500 })).filter(
    ({ role }) => role === 'user',
  )
  expect(asked.map(({ content: [first] }) => first.type)).toEqual(['text', 'image', 'image'])
})

test.each([
  ['empty messages', () => [userMessage('')], 5001],
  ['large results', (n) => turn(n, 1_000_000).reverse(), 45],
])('an endless thread of %s is read only so far', (_, make, most) => {
  let read = 0
  function* endless() {
    for (let n = 0; ; n++) for (const item of make(n)) yield (read++, item)
  }
  const recent = readRecent({ newestFirst: endless(), length: 1e6 }, readLimits({}))
  expect(recent.trimmed).toBe(true)
  expect(read).toBeLessThanOrEqual(most)
  recent.droppedCalls()
  expect(read).toBeLessThanOrEqual(2 * most)
})

test('a result that is too old to keep whole keeps the longest list that a search gives', () => {
  const found = `Found: ${Array(5).fill('n'.repeat(64)).join(', ')}`
  const history = [...turn(0, 0).with(2, toolResult('c0', found)), ...turn(1, 5000), ...turn(2, 0)]
  const chat = { newestFirst: history.toReversed(), length: history.length }
  expect(readRecent(chat, readLimits({ historyChars: 2000 })).messages[2].content).toBe(found)
})
