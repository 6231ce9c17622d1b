import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { closePause, openCalls } from '../../src/protocol/open-calls.ts'
import {
  countReplacedByEdit,
  countReplacedByRetry,
  hasSentWrite,
} from '../../src/protocol/retry.ts'
import { applyEvent } from '../../src/protocol/transcript.ts'

const origin = { server: 'crm', tool: 'tool' }
const KINDS = {
  read: { ...origin, readOnly: true },
  write: { ...origin, readOnly: false },
  storedBeforeReadOnly: origin,
  page: undefined,
}
/** How a call ended: its result's `metadata`, and whether it may have reached its server. */
const ENDINGS = [
  { metadata: undefined, sent: true },
  { metadata: { error: 'tool_error' }, sent: true },
  { metadata: { error: 'tool_interrupted' }, sent: true },
  { metadata: { error: 'server_error' }, sent: true },
  { metadata: { error: 'server_error', sent: false }, sent: false },
  { metadata: { error: 'not_run' }, sent: false },
  { metadata: { error: 'declined' }, sent: false },
  { noResult: true, sent: true },
]

const call = fc.record({
  kind: fc.constantFrom(...Object.keys(KINDS)),
  ending: fc.constantFrom(...ENDINGS),
})
const turn = fc.array(fc.array(call, { maxLength: 3 }), { maxLength: 3 })

/** Every step reuses the same call ids, as some models do. */
const chats = fc.array(turn, { minLength: 1, maxLength: 3 }).map((turns) => {
  const messages = []
  /** For each step that sent a write, how many messages there are up to its end. */
  const writeEnds = []
  const add = (message) => messages.push({ id: `m${messages.length}`, ...message })
  for (const steps of turns) {
    add({ role: 'user', content: 'Go' })
    for (const calls of steps) {
      add({ role: 'reasoning', content: 'Hm' })
      const toolCalls = calls.map(({ kind }, index) => ({ id: `c${index}`, metadata: KINDS[kind] }))
      add({ role: 'assistant', toolCalls })
      for (const [index, { ending }] of calls.entries())
        if (!ending.noResult) add({ role: 'tool', toolCallId: `c${index}`, ...ending })
      if (calls.some(({ kind, ending }) => ending.sent && kind !== 'read' && kind !== 'page'))
        writeEnds.push(messages.length)
    }
  }
  return { messages, lastWriteEnd: writeEnds.at(-1) ?? 0 }
})

const check = (predicate) => fc.assert(fc.property(chats, predicate), { seed: 12, numRuns: 500 })

test("a retry replaces all that follows the turn's last sent write, and no more", () =>
  check(({ messages, lastWriteEnd }) => {
    const asked = messages.findLastIndex(({ role }) => role === 'user') + 1
    const kept = messages.length - countReplacedByRetry(messages.toReversed())
    expect(kept).toBe(Math.max(asked, lastWriteEnd))
    expect(hasSentWrite(messages.slice(asked).reverse())).toBe(lastWriteEnd > asked)
  }))

test('an edit replaces its message and all that follows, unless a write was sent since', () =>
  check(({ messages, lastWriteEnd }) => {
    for (const [index, { id, role }] of messages.entries()) {
      const expected =
        role === 'user' && index >= lastWriteEnd ? messages.length - index : undefined
      expect(countReplacedByEdit(messages.toReversed(), id)).toBe(expected)
    }
  }))

const user = (id) => ({ id, role: 'user', content: id })
const answer = (kind, ...ids) => ({
  id: ids.join(),
  role: 'assistant',
  toolCalls: ids.map((id) => ({ id, metadata: KINDS[kind] })),
})
const result = (id) => ({ id: `${id} result`, role: 'tool', toolCallId: id, content: 'ok' })

test('a retry from a result keeps its whole step', () => {
  const messages = [user('u'), answer('read', 'a', 'b'), result('a'), result('b'), answer('read')]
  expect(countReplacedByRetry(messages.toReversed(), 'a result')).toBe(1)
})

test('the result of a write that was approved along with a new message stays', () => {
  const messages = [user('u'), answer('write', 'a'), user('v'), result('a'), answer('read')]
  expect(countReplacedByRetry(messages.toReversed())).toBe(1)
  expect(countReplacedByEdit(messages.toReversed(), 'v')).toBeUndefined()
})

test('a pause that is left gives each call one result, which goes before the new message', () => {
  const messages = [user('u'), answer('write', 'asks', 'form'), user('v')]
  expect(openCalls(messages.toReversed())).toHaveLength(2)
  const form = { toolCallId: 'form', reason: 'input_required' }
  for (const event of closePause([{ toolCallId: 'asks', reason: 'tool_call' }, form, form]))
    applyEvent(messages, event)
  expect(messages.slice(2)).toMatchObject([
    { toolCallId: 'asks', metadata: { error: 'not_run' } },
    { toolCallId: 'form', metadata: { error: 'tool_interrupted' } },
    { id: 'v' },
  ])
  expect(openCalls(messages.toReversed())).toEqual([])
})
