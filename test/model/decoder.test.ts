import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { CompletionDecoder } from '../../src/model/chat-completions/decoder.ts'
import { RunError } from '../../src/util/errors.ts'
import { callDelta, event } from './wire.ts'

const ENDPOINT = { name: 'scripted', url: 'http://127.0.0.1/', apiKey: undefined }
const encode = (text) => new TextEncoder().encode(text)

function decode(pieces) {
  const decoder = new CompletionDecoder(ENDPOINT, 1_000_000, 0)
  for (const piece of pieces) decoder.feed(piece)
  return [...decoder.end()]
}

test('a stream split at any byte gives the same answer', async () => {
  const texts = fc.array(fc.string({ unit: 'binary', maxLength: 4 }), { maxLength: 3 })
  const lineEnd = fc.constantFrom('\n', '\r\n', '\r')
  const property = fc.property(texts, lineEnd, fc.boolean(), (words, end, closed) => {
    const events = [
      ': comment',
      ...words.map((content) => event({ content })),
      event(callDelta({ id: 'a' }, 'tool', JSON.stringify({ words })).delta, 'tool_calls'),
    ]
    const bytes = encode([...events, ...(closed ? ['data: [DONE]', ''] : [])].join(end + end))
    const whole = decode([bytes])
    expect(whole.map((chunk) => chunk.delta ?? '').join('')).toBe(
      words.join('') + JSON.stringify({ words }),
    )
    expect(whole.at(-1)).toMatchObject({ type: 'RUN_FINISHED', finishReason: 'stop' })

    const splits = Array.from(bytes, (_, at) => [bytes.subarray(0, at), bytes.subarray(at)])
    splits.push(Array.from(bytes, (byte) => Uint8Array.of(byte)))
    const answers = new Set(splits.map((pieces) => JSON.stringify(decode(pieces))))
    expect([...answers]).toEqual([JSON.stringify(whole)])
  })
  await fc.assert(property, { seed: 1, numRuns: 30 })
})

test('fields of any type give well-typed chunks or a model error', async () => {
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
  const property = fc.property(fc.array(completion, { maxLength: 3 }), (completions) => {
    let chunks
    try {
      chunks = decode(completions.map((value) => encode(`data: ${JSON.stringify(value)}\n\n`)))
    } catch (error) {
      return error instanceof RunError && error.code === 'model_error'
    }
    return chunks.every(({ delta: given = '', toolCallId = '', toolCallName = '' }) =>
      [given, toolCallId, toolCallName].every((value) => typeof value === 'string'),
    )
  })
  await fc.assert(property, { seed: 1, numRuns: 1000 })
})
