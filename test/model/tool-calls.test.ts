import { describe, expect, test } from 'vitest'
import { ROUTES, startStack, steps } from '../support/index.ts'
import { callDelta, nested } from './wire.ts'

const stack = await startStack({
  servers: { crm: { tools: { lookup: {}, other: {} }, cacheHint: { ttlMs: 60_000 } } },
  vars: { LIMITS: { steps: 3 } },
})
const { model } = stack
const { crm } = stack.servers
const LOOKUP = 'crm__lookup'
const [A, B] = ['{"q":"a"}', '{"q":"b"}']
const argumentsSent = () => crm.calls.map((call) => JSON.stringify(call.arguments)).toSorted()

describe.each(ROUTES)('tool calls through /%s', (route) => {
  function run(...replies) {
    model.script = steps(...replies)
    return stack.run({ route })
  }

  test.each([
    ['in pieces', ['{"q"', ':"a"', '}'], A],
    ['blank', [''], '{}'],
    ['spaces', [' \n'], '{}'],
    ['missing', [undefined], '{}'],
    ['null', [null], '{}'],
    ['an object', [{ q: 'a' }], A],
    ['with a null of their own', ['{"q":null}'], '{"q":null}'],
  ])('arguments that are %s reach the server as meant', async (_, [first, ...rest], sent) => {
    const more = rest.map((text) => callDelta({ index: 0 }, undefined, text))
    const { ending } = await run([callDelta({ index: 0, id: 'c' }, LOOKUP, first), ...more])
    expect([ending, argumentsSent()]).toEqual(['success', [sent]])
  })

  test.each([
    ['broken JSON', LOOKUP, '{"q":', 'invalid_arguments'],
    ['a list', LOOKUP, '[1]', 'invalid_arguments'],
    ['JSON 100,000 deep', LOOKUP, nested(100_000), 'invalid_arguments'],
    ['an unknown tool', 'no such.tool', '{}', 'unknown_tool'],
  ])('the model is told of %s, and can try again', async (_, name, args, code) => {
    const { ending } = await run({ call: name, args }, { call: LOOKUP, args: A })
    expect([ending, argumentsSent()]).toEqual(['success', [A]])
    const [, mistake, told] = model.requests[1].body.messages
    expect(told.content).toContain(code)
    expect(mistake.tool_calls[0].function).toEqual({
      name: expect.stringMatching(/^\w+$/),
      arguments: '{}',
    })
  })

  const whole = (first, second) => [callDelta(first, LOOKUP, A), callDelta(second, LOOKUP, B)]
  const streamed = (fields, text, name?) => [
    callDelta(fields, LOOKUP, ''),
    ...[text.slice(0, 4), text.slice(4), ''].map((part) => callDelta({ index: 0 }, name, part)),
  ]
  test.each([
    ['share an index', whole({ index: 0, id: 'a' }, { index: 0, id: 'b' })],
    ['have no index', whole({ id: 'a' }, { id: 'b' })],
    ['have blank ids', whole({ index: 0, id: '' }, { index: 1, id: ' ' })],
    ['share an id', whole({ index: 0, id: 'a' }, { index: 1, id: 'a' })],
    ['share an index and an id', whole({ index: 0, id: 'a' }, { index: 0, id: 'a' })],
    ['have neither', whole({}, { index: null, id: null })],
    ['have numbers for ids', whole({ id: 1 }, { id: 2 })],
    ['stream at one index with no id', [A, B].flatMap((text) => streamed({ index: 0 }, text))],
    ['repeat their name', [A, B].flatMap((text) => streamed({ index: 0 }, text, LOOKUP))],
    ['gain an index after their start', [A, B].flatMap((text) => streamed({ id: text }, text))],
    ['end in an empty delta', [...whole({ index: 0 }, { index: 1 }), callDelta({ index: 2 })]],
    [
      'interleave',
      [
        callDelta({ index: 0, id: 'a' }, LOOKUP, '{"q":'),
        callDelta({ index: 1, id: 'b' }, undefined, '{"q":'),
        callDelta({ index: 0 }, '', '"a"}'),
        callDelta({ index: 1 }, LOOKUP, '"b"}'),
      ],
    ],
  ])('parallel calls that %s each run once', async (_, pieces) => {
    const { ending } = await run(pieces)
    expect([ending, argumentsSent()]).toEqual(['success', [A, B]])
    const [, made, ...results] = model.requests[1].body.messages
    const ids = made.tool_calls.map((call) => call.id)
    expect(new Set(ids).size).toBe(2)
    expect(results.map((result) => result.tool_call_id)).toEqual(ids)
  })

  test('arguments that belong to no call stop the calls beside them', async () => {
    const { ending } = await run([
      callDelta({ index: 0, id: 'a' }, LOOKUP, ''),
      callDelta({ index: 1 }, undefined, A),
    ])
    expect([ending, crm.calls]).toEqual(['model_error', []])
  })

  test.each(['stop', 'STOP', 'tool_use', 'function_call'])('calls run on %s', async (finish) => {
    await run([{ call: LOOKUP, args: A }, { finish }])
    expect(argumentsSent()).toEqual([A])
  })

  test.each([
    [{ fault: 'end' }, 'model_stream_cut'],
    [{ raw: 'data: [DONE]\n\n' }, 'model_stream_cut'],
    [{ finish: 'length' }, 'model_length'],
  ])('no call runs when the answer ends with %j', async (end, ending) => {
    const calls = [
      { call: LOOKUP, args: A },
      { call: LOOKUP, args: '' },
    ]
    expect(await run(['So far', ...calls, end])).toMatchObject({ ending, text: 'So far' })
    expect(crm.calls).toEqual([])
  })

  test('text, calls and reasoning may come in any order, and ids may repeat', async () => {
    const step = ['a', { call: LOOKUP, id: 'call_0' }, { reasoning: 'hm' }, 'b']
    const { ending, text, results } = await run(step, step, 'c')
    expect([ending, text]).toEqual(['success', 'ababc'])
    expect(new Set(results.map((result) => result.toolCallId)).size).toBe(2)
  })

  test('calls without end stop at the step limit, and usage is summed', async () => {
    const usage = {
      prompt_tokens: 10,
      completion_tokens: 3,
      prompt_tokens_details: { cached_tokens: 4 },
      completion_tokens_details: { reasoning_tokens: 1 },
    }
    model.script = () => [{ call: LOOKUP }, { usage }]
    const { last } = await stack.run({ route })
    expect(last).toMatchObject({ code: 'step_limit', message: expect.stringContaining('3') })
    expect(model.requests).toHaveLength(3)
    expect(last.usage).toEqual([
      {
        inputTokens: 30,
        outputTokens: 9,
        totalTokens: 39,
        cachedInputTokens: 12,
        reasoningTokens: 3,
      },
    ])
  })
})
