import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { restoreHistory } from '../../src/http/front-ends/history.ts'
import { withStepRecords } from '../../src/http/front-ends/step-records.ts'
import { toPromptMessages } from '../../src/model/history/messages.ts'
import { toolResult } from '../../src/protocol/results.ts'
import { applyEvent } from '../../src/protocol/transcript.ts'
import { AnswerWriter } from '../../src/run/answer-writer.ts'
import { isApproval } from '../../src/run/answers.ts'

const SEED = { seed: 1, numRuns: 300 }
const USER = { id: 'u', role: 'user', content: 'Hi' }

describe('a signed step', () => {
  const signature = fc.string({ minLength: 1 })
  const step = fc.record({
    reasoning: fc.array(fc.tuple(fc.string(), signature), { maxLength: 3 }),
    first: signature,
    others: fc.array(fc.option(signature), { maxLength: 2 }),
  })
  const turn = fc.array(step, { minLength: 1, maxLength: 4 })

  /** Writes a turn, and returns its messages without and with the records. */
  function write(steps) {
    const [plain, recorded] = [[USER], [USER]]
    const record = withStepRecords((event) => applyEvent(recorded, event))
    const emit = (event) => [applyEvent(plain, event), record(event)]
    for (const [at, { reasoning, first, others }] of steps.entries()) {
      const writer = new AnswerWriter(emit, () => undefined, new Set())
      for (const [delta, signed] of reasoning) {
        writer.write({ type: 'reasoning', delta })
        writer.write({ type: 'reasoning-signature', signature: signed })
      }
      for (const [index, signed] of [first, ...others].entries()) {
        const id = `call_${at}_${index}`
        writer.write({ type: 'call', id, name: 'find' })
        if (signed) writer.write({ type: 'call-signature', id, signature: signed })
      }
      writer.end()
      for (const { id } of writer.calls) emit(toolResult(id, `Result of ${id}`))
    }
    return { plain, recorded }
  }

  /** What assistant-ui makes of a turn: empty reasoning first, and one answer with unsigned calls. */
  function join(messages) {
    const { reasoning, assistant, tool } = Object.groupBy(messages, ({ role }) => role)
    const calls = assistant.flatMap(({ toolCalls }) => toolCalls)
    const toolCalls = calls.map((call) => ({ ...call, encryptedValue: undefined }))
    const sorted = reasoning.toSorted((a, b) => Boolean(a.content) - Boolean(b.content))
    return [USER, ...sorted, { ...assistant[0], toolCalls }, ...tool]
  }

  test.each([
    ['kept as it came', (messages) => messages],
    ['joined with others', join],
  ])('reaches the model as it was written, when it is %s', (_, change) => {
    const isRestored = (steps) => {
      const { plain, recorded } = write(steps)
      expect(toPromptMessages(restoreHistory(change(recorded)))).toEqual(toPromptMessages(plain))
    }
    fc.assert(fc.property(turn, isRestored), SEED)
  })

  test('is not confused with a later one whose call has the same id', () => {
    const turns = ['one', 'two'].map((first) => write([{ reasoning: [], first, others: [] }]))
    const restored = restoreHistory(turns.flatMap(({ recorded }) => join(recorded)))
    const calls = restored.flatMap(({ toolCalls = [] }) => toolCalls)
    expect(calls.map(({ encryptedValue }) => encryptedValue)).toEqual(['one', 'two'])
  })

  test('loses and repeats no message, whatever its record says', () => {
    const id = fc.constantFrom('r', 'a', 'b', 'u', 'm', '__proto__')
    const record = fc.record({
      stepCalls: fc.oneof(fc.array(fc.record({ id })), fc.jsonValue()),
      reasoningIds: fc.oneof(fc.array(id), fc.jsonValue()),
    })
    const call = (id) => ({ id, type: 'function', function: { name: 'find', arguments: '{}' } })
    const isWhole = (value) => {
      const messages = [
        USER,
        { id: 'r', role: 'reasoning', content: 'Hm', encryptedValue: JSON.stringify(value) },
        { id: 'm', role: 'assistant', content: 'Wait', toolCalls: ['a', 'b'].map(call) },
        ...['a', 'b'].map((id) => ({ id, role: 'tool', toolCallId: id, content: id })),
      ]
      const restored = restoreHistory(messages)
      const texts = restored.flatMap(({ content }) => content ?? [])
      expect(texts.toSorted()).toEqual(['Hi', 'Hm', 'Wait', 'a', 'b'])
      expect(restored.flatMap(({ toolCalls = [] }) => toolCalls)).toEqual(['a', 'b'].map(call))
    }
    fc.assert(fc.property(record, isWhole), SEED)
  })
})

describe('a result that is JSON text', () => {
  const image = { type: 'image', source: { type: 'data', value: 'AAAA', mimeType: 'image/png' } }
  const restore = (content) =>
    restoreHistory([{ id: 't', role: 'tool', toolCallId: 'a', content }])[0].content

  test.each(['text', 'content'])('becomes parts if it holds media, and text under `%s`', (key) => {
    const parts = [{ type: 'text', [key]: 'A chart' }, image]
    expect(restore(JSON.stringify(parts))).toEqual([{ type: 'text', text: 'A chart' }, image])
  })

  test.each([
    JSON.stringify([{ type: 'text', text: 'No media' }]),
    JSON.stringify([{ ...image, title: 'A field of its own' }]),
    JSON.stringify([image, { type: 'row' }]),
    JSON.stringify([image]).slice(0, -1),
    JSON.stringify([{ type: 'data', rows: 3 }]),
  ])('stays text otherwise: %s', (content) => expect(restore(content)).toBe(content))
})

describe('an approval', () => {
  const answer = (more) => ({ status: 'resolved', payload: { approved: true, ...more } })

  test.each([{}, { reason: 'Fine' }, { reason: null }])('may come with %j', (more) => {
    expect(isApproval(answer(more))).toBe(true)
  })

  test.each([{ reason: 'Fine', editedArgs: {} }, { reason: { score: 1 } }, { payload: {} }])(
    'is refused with %j',
    (more) => expect(() => isApproval(answer(more))).toThrow('Arguments cannot be edited'),
  )
})
