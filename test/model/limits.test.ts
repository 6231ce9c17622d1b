import { describe, expect, test } from 'vitest'
import { ROUTES, startStack, steps, userMessage } from '../support/index.ts'
import { answer, callDelta, endless, event, toolCall, toolResult } from './wire.ts'

const LIMITS = { bodyBytes: 100_000, historyChars: 1000, resultChars: 100 }
const stack = await startStack({
  servers: { crm: { tools: { echo: { run: ({ text }) => text } } } },
  vars: { LIMITS },
})
const { model } = stack
const KILO = 'x'.repeat(1000)
const many = (text) => endless({ raw: `${text}\n\n`.repeat(50) })
const contents = () => model.requests.at(-1).body.messages.map(({ content }) => content)

describe.each(ROUTES)('limits through /%s', (route) => {
  test.each([
    ['line', () => [{ raw: 'data: "' }, ...endless({ raw: KILO })]],
    ['line that is no event', () => endless({ raw: KILO })],
    ['event of many lines', () => endless({ raw: `data: ${KILO}\n` })],
    ['run of tiny deltas', () => many(event({ content: 'x' }))],
    ['run of empty deltas', () => many(event({}))],
    ['run of comments', () => many(': PROCESSING')],
    ['run of calls', () => endless(callDelta({}, 'crm__echo', '{}'))],
    ['run of arguments', () => endless(callDelta({ index: 0, id: 'a' }, 'crm__echo', KILO))],
    [
      'run of provider data',
      () => endless({ delta: { content: 'x', reasoning_details: [{ data: KILO }] } }),
    ],
  ])('an endless %s ends the run and the request', async (_, reply) => {
    model.script = () => [...reply(), { fault: 'stall' }]
    expect(await stack.run({ route })).toMatchObject({ ending: 'output_too_large' })
    await expect.poll(() => model.requests[0].state).toBe('aborted')
  })

  test('provider data counts towards the size of an answer', async () => {
    const extra_content = { signature: KILO.repeat(60) }
    model.script = steps([KILO.repeat(60), callDelta({ extra_content }, 'crm__echo', '{}')])
    expect(await stack.run({ route })).toMatchObject({ ending: 'output_too_large' })
  })

  test.each([
    ['x'.repeat(100), /^x{100}$/],
    ['x'.repeat(101), /^x{100}\n\[Cut: .*101 characters/],
    [`${'x'.repeat(99)}😀`, /^x{99}\n\[Cut: /],
  ])('a result is cut past resultChars, for the model alone (%#)', async (text, given) => {
    model.script = steps({ call: 'crm__echo', args: { text } })
    const { results } = await stack.run({ route })
    expect(results[0].content).toBe(text)
    expect(model.requests[1].toolResults[0]).toMatch(given)
  })

  test.each([
    [495, 3, []],
    [496, 1, [{ keptMessages: 1 }]],
    [1000, 1, [{ keptMessages: 1 }]],
  ])('505 characters and a turn of %i leave %i messages', async (length, kept, notices) => {
    const threadId = crypto.randomUUID()
    const asked = userMessage('a'.repeat(500))
    const first = await stack.run({ route, threadId, messages: [asked] })
    const latest = userMessage('b'.repeat(length))
    const run = await stack.run({ route, threadId, messages: [asked, ...first.messages, latest] })
    expect(contents()).toEqual([asked.content, 'Done.', latest.content].slice(-kept))
    expect(run.notices('history_trimmed')).toEqual(notices)
  })
})

test.each([
  ['a call', [answer('', [{ ...toolCall('a'), encryptedValue: KILO }]), toolResult('a', 'ok')]],
  ['reasoning', [{ id: 'r', role: 'reasoning', content: '', encryptedValue: KILO }, answer('Hi')]],
])('the provider data of %s counts towards historyChars', async (_, middle) => {
  await stack.run({ messages: [userMessage('Old'), ...middle, userMessage('New')] })
  expect(contents()).toEqual(['New'])
})

describe('modelIdleSeconds', async () => {
  const quick = await startStack({ vars: { LIMITS: { modelIdleSeconds: 1 } } })
  const paced = (piece, count) => Array.from({ length: count }, () => [piece, { wait: 100 }]).flat()
  const tries = new Set()
  const replies = {
    'no reply': () => ({ fault: 'stall' }),
    'a stall': () => ['Text', { fault: 'stall' }],
    'only comments': () => paced({ raw: ': PROCESSING\n\n' }, 100),
    'a slow answer': () => paced('x', 14),
    'a long retry wait': (prompt) =>
      tries.size < tries.add(prompt).size
        ? { status: 429, headers: { 'retry-after-ms': '1300' } }
        : 'Done.',
  }

  test('ends silence, but not a slow answer or the wait for a retry', async () => {
    quick.model.script = ({ prompt }) => replies[prompt.split('/')[0]](prompt)
    const endings = async (route) => {
      const runs = Object.keys(replies).map((name) =>
        quick.run({ route, prompt: `${name}/${route}` }),
      )
      return (await Promise.all(runs)).map(({ ending }) => ending)
    }
    const expected = [...Array(3).fill('model_timeout'), 'success', 'success']
    expect(await Promise.all(ROUTES.map(endings))).toEqual([expected, expected])
    await expect
      .poll(() => quick.model.requests.filter(({ state }) => state === 'open'))
      .toEqual([])
  })
})
