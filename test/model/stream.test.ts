import { describe, expect, test } from 'vitest'
import { ROUTES, startStack, steps } from '../support/index.ts'
import { callDelta, event, nested } from './wire.ts'

const stack = await startStack()
const { model } = stack
const USAGE = { prompt_tokens: 5, completion_tokens: 2 }
const COUNTED = [{ inputTokens: 5, outputTokens: 2, totalTokens: 7 }]
const END = { fault: 'end' }

function run(reply, route?) {
  model.script = steps(reply)
  return stack.run({ route })
}

describe.each(ROUTES)('an answer through /%s', (route) => {
  test('has its first delta sent at once, and the rest merged in order', async () => {
    const words = Array.from({ length: 500 }, (_, index) => ` ${index}`)
    const { promise: seen, resolve } = Promise.withResolvers()
    const burst = (list) => ({ raw: list.map((content) => `${event({ content })}\n\n`).join('') })
    model.script = steps([burst(['First', ' second', ' third']), { wait: seen }, burst(words)])
    const stream = await stack.open({ route })
    expect(await stream.until('TEXT_MESSAGE_CONTENT')).toMatchObject({ delta: 'First' })
    // What is held back comes without a further delta to push it.
    resolve(await stream.until(({ delta }) => delta?.endsWith('third')))
    const { text, ofType } = await stream.finish()
    expect(text).toBe(`First second third${words.join('')}`)
    expect(ofType('TEXT_MESSAGE_CONTENT').length).toBeLessThan(50)
  })

  test('that is long and paced loses nothing to a lull, or to a dropped connection', async () => {
    const paced = (word) => Array.from({ length: 80 }, () => [word, { wait: 8 }]).flat()
    const { promise: seen, resolve } = Promise.withResolvers()
    model.script = steps([...paced('a'), '!', { wait: seen }, ...paced('b'), { fault: 'cut' }])
    const stream = await stack.open({ route })
    resolve(await stream.until(({ delta }) => delta?.endsWith('!')))
    const text = `${'a'.repeat(80)}!${'b'.repeat(80)}`
    expect(await stream.finish()).toMatchObject({ ending: 'model_stream_cut', text })
  })

  test('keeps its text when the connection drops, and is not asked for again', async () => {
    const { promise: seen, resolve } = Promise.withResolvers()
    model.script = steps(['So far', { wait: seen }, { fault: 'cut' }])
    const stream = await stack.open({ route })
    resolve(await stream.until('TEXT_MESSAGE_CONTENT'))
    expect(await stream.finish()).toMatchObject({ ending: 'model_stream_cut', text: 'So far' })
    expect(model.requests).toHaveLength(1)
  })

  test('reports its usage when it reaches the token limit', async () => {
    const { last, text } = await run(['So far', { finish: 'length' }, { usage: USAGE }], route)
    expect([text, last.code, last.usage]).toEqual(['So far', 'model_length', COUNTED])
  })
})

test.each([
  ['end_turn', 'success'],
  ['eos', 'success'],
  ['model_length', 'model_length'],
  ['MAX_TOKENS', 'model_length'],
  ['content_filter', 'model_content_filter'],
  ['content_filter: PROHIBITED_CONTENT', 'model_content_filter'],
  ['SAFETY', 'model_content_filter'],
  ['refusal', 'model_content_filter'],
  ['error', 'model_error'],
  ['abort', 'model_error'],
  ['repetition', 'model_error'],
  ['function_call_filter: MALFORMED_FUNCTION_CALL', 'model_error'],
  ['', 'model_stream_cut'],
])('the finish reason "%s" ends the run with %s', async (finish, ending) => {
  const reply = { raw: `${event({ content: 'Text' }, finish)}\n\ndata: [DONE]\n\n` }
  expect(await run([reply, END])).toMatchObject({ ending, text: 'Text' })
})

test.each([
  ['no blank line', event({}, 'stop'), 'success'],
  ['one line feed', `${event({}, 'stop')}\n`, 'success'],
  ['half a usage event', `${event({}, 'stop')}\n\ndata: {"usa`, 'success'],
  ['half an event', 'data: {"choi', 'model_stream_cut'],
  ['stop after length', `${event({}, 'length')}\n\n${event({}, 'stop')}\n\n`, 'model_length'],
])('a stream that ends with %s', async (_, raw, ending) => {
  expect(await run(['Text', { raw }, END])).toMatchObject({ ending, text: 'Text' })
})

test.each([
  ['beside the finish reason', [{ choices: [{ finish_reason: 'stop' }], usage: USAGE }]],
  ['in the choice', [{ choices: [{ usage: USAGE }] }]],
  ['with no choices', [{ usage: USAGE }, { choices: null, usage: null }]],
  ['as a running total', [{ usage: { ...USAGE, completion_tokens: 1 } }, { usage: USAGE }]],
])('usage is found %s', async (_, chunks) => {
  const { last } = await run(['Text', ...chunks.map((chunk) => ({ chunk }))])
  expect(last.usage).toEqual(COUNTED)
})

test.each([
  ['is cut off', [{ chunk: { usage: USAGE } }, END], COUNTED],
  ['has another total', [{ usage: { ...USAGE, total_tokens: 207 } }], COUNTED],
  [
    'counts reasoning beside the output',
    [
      {
        usage: {
          ...USAGE,
          total_tokens: 207,
          completion_tokens_details: { reasoning_tokens: 200 },
        },
      },
    ],
    [{ inputTokens: 5, outputTokens: 202, totalTokens: 207, reasoningTokens: 200 }],
  ],
])('the usage of a stream that %s is reported as AG-UI defines it', async (_, pieces, usage) => {
  expect((await run(['Text', ...pieces])).last.usage).toEqual(usage)
})

test('counts that are not numbers are left out', async () => {
  const usage = { prompt_tokens: { valueOf: 1, toString: 1 }, completion_tokens: 2 }
  const { ending, last } = await run(['Text', { usage }])
  expect([ending, last.usage]).toMatchObject(['success', [{ outputTokens: 2 }]])
})

const thinking = { type: 'thinking', thinking: [{ type: 'text', text: 'Hm' }] }
test.each([
  [{ reasoning_content: 'Hm', content: 'Hi' }, 'Hi'],
  [{ reasoning: 'Hm', content: 'Hi', tool_calls: null }, 'Hi'],
  [{ reasoning: 'Hm', reasoning_content: 'Hm', content: 2027 }, '2027'],
  [{ reasoning_details: [{ type: 'reasoning.text', text: 'Hm' }], content: 0 }, '0'],
  [{ reasoning: 'Hm', content: null, refusal: 'No' }, 'No'],
  [{ content: [thinking, { type: 'text', text: 'Hi' }, { type: 'reference' }] }, 'Hi'],
])('reasoning and text are read from %j', async (delta, text) => {
  const noise = { raw: ': PROCESSING\n\nevent: ping\ndata: ping\n\ndata:\n\n' }
  const { messages } = await run([noise, { delta }])
  expect(messages).toMatchObject([
    { role: 'reasoning', content: 'Hm' },
    { role: 'assistant', content: text },
  ])
})

test.each([
  ['HTML', { raw: 'data: <html>\n\n' }],
  ['null', { raw: 'data: null\n\n' }],
  ['JSON 100,000 deep', { raw: `data: ${nested(100_000)}\n\n` }],
  ['choices as text', { chunk: { choices: 'x' } }],
  ['a null choice', { chunk: { choices: [null] } }],
  ['a delta as a number', { chunk: { choices: [{ delta: 7 }] } }],
  ['an object for a finish reason', { chunk: { choices: [{ finish_reason: {} }] } }],
  ['an object for content', { delta: { content: { text: 'x' } } }],
  ['an object for calls', { delta: { tool_calls: {} } }],
  ['a null call', { delta: { tool_calls: [null] } }],
  ['an object for a name', callDelta({ id: 'a' }, {}, '{}')],
  ['a list for an id', callDelta({ id: [] }, 'a', '{}')],
  ['an error', { chunk: { error: { code: 502, message: 'Lost' } } }],
  ['an error event', { raw: 'event: error\ndata: {"message":"Lost"}\n\n' }],
])('%s in mid-answer ends the run and the request', async (_, piece) => {
  const result = await run(['So far', piece, { fault: 'stall' }])
  expect(result).toMatchObject({ ending: 'model_error', text: 'So far' })
  await expect.poll(() => model.requests.map(({ state }) => state)).toEqual(['aborted'])
})
