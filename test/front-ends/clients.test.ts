import { describe, expect, test } from 'vitest'
import { SECRET, sign } from '../http/tokens.ts'
import { answers, startProvider } from '../model/provider.ts'
import { STREAMS } from '../model/streams.ts'
import { asksForName, WRITE } from '../run/pausing.ts'
import { ROUTES, startStack } from '../support/index.ts'
import { FRONT_ENDS, startPages } from './pages.ts'

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0g=='
const chart = [
  { type: 'text', text: 'Sales by month' },
  { type: 'image', data: PNG, mimeType: 'image/png' },
]
const tools = {
  lookup: { run: () => 'Found' },
  save: { ...WRITE, run: () => 'Saved' },
  chart: { run: () => ({ content: chart }) },
  ask: asksForName,
}

const [pages, provider, token] = await Promise.all([startPages(), startProvider(), sign()])
const stackFor = (MODEL_API) =>
  startStack({
    servers: { crm: { tools } },
    vars: {
      MODEL_API,
      MODEL_BASE_URL: provider.url,
      MODEL_CONTEXT: '*',
      ALLOWED_ORIGINS: pages.origin,
      AUTH: { secret: SECRET },
    },
  })
const [stack, anthropic] = await Promise.all([stackFor('chat-completions'), stackFor('messages')])
const { crm } = stack.servers

const open = (name, route?, { url } = stack) => pages.open(name, { url, token, route })
const call = (tool, args = {}) => ({ calls: [{ name: `crm__${tool}`, args }] })
const results = () =>
  provider.requests
    .at(-1)
    .of('result')
    .map(({ text }) => text)

/** Gemini signs the first call of each step. */
function signedCalls(signature, ...names) {
  const calls = names.map((name) => ({ id: `${signature}-${name}`, name: `crm__${name}` }))
  const events = STREAMS['chat-completions']({ calls })
  events[1].choices[0].delta.tool_calls[0].extra_content = {
    google: { thought_signature: signature },
  }
  return { events }
}

/** Asserts that each request to the model began with the whole of the one before. */
function expectHistoryKept() {
  const histories = provider.requests.map(({ items }) => items)
  for (const [index, items] of histories.slice(0, -1).entries()) {
    expect(histories[index + 1].slice(0, items.length)).toEqual(items)
  }
}

describe.each(FRONT_ENDS)('%s', (name) => {
  test.each(ROUTES)('sends metadata, and approves and declines, on /%s', async (route) => {
    const chat = await open(name, route)
    const replies = [call('lookup'), call('save', { score: 5 }), 'That is settled.']
    // By results, not by steps: assistant-ui joins steps that have no text and no signature.
    provider.script = ({ order }) => replies[order.split('user').at(-1).split('result').length - 1]
    await chat.send('Save it')
    expect(crm.calls).toHaveLength(1)
    await chat.decide(true)
    expect(await chat.transcript()).toContain('That is settled.')

    await chat.send('Again')
    await chat.decide(false)
    expect(results()).toEqual(['Found', 'Saved', 'Found', expect.stringContaining('declined')])
    const metadata = { assessmentId: '123' }
    expect(crm.calls).toMatchObject([
      { name: 'lookup', metadata },
      { name: 'save', arguments: { score: 5 }, metadata },
      { name: 'lookup', metadata },
    ])
    for (const { raw } of provider.requests) expect(raw).not.toMatch(/assessmentId|"123\\?"/)
  })

  test.each(ROUTES)('goes on after an image result, on /%s', async (route) => {
    const chat = await open(name, route)
    provider.script = answers(call('chart'), 'Here it is.')
    await chat.send('Chart it')
    expect(await chat.transcript()).toContain(PNG)
    provider.script = answers('You are welcome.')
    await chat.send('Thanks')

    expect(await chat.transcript()).toContain('You are welcome.')
    expect(results()).toEqual([expect.stringMatching(/^Sales by month\n\[The result includes/)])
    expectHistoryKept()
  })

  test.each(ROUTES)("gives the provider each call's signature again, on /%s", async (route) => {
    const chat = await open(name, route)
    const steps = [signedCalls('one', 'lookup', 'chart'), signedCalls('two', 'save')]
    provider.script = answers(...steps, signedCalls('three', 'lookup'))
    await chat.send('Save it')
    await chat.decide(true)
    provider.script = answers()
    await chat.send('Thanks')

    const signatures = ({ body }) =>
      body.messages
        .filter(({ tool_calls }) => tool_calls)
        .map(({ tool_calls }) => tool_calls.map((c) => c.extra_content?.google.thought_signature))
    const all = [['one', undefined], ['two'], ['three']]
    expect(provider.requests.map(signatures)).toEqual([0, 1, 2, 3, 3].map((n) => all.slice(0, n)))
    expectHistoryKept()
  })

  test("keeps each step's signed reasoning with its own calls", async () => {
    const chat = await open(name, 'agent', anthropic)
    provider.script = answers(
      { think: 'Look first.', text: 'One moment.', ...call('lookup') },
      { think: 'Now save.', ...call('save') },
      { think: 'Report.', text: 'Saved.' },
    )
    await chat.send('Save it')
    await chat.decide(true)
    provider.script = answers()
    await chat.send('Thanks')

    const last = provider.requests.at(-1)
    expect(last.order).toBe(
      'user reasoning assistant call result reasoning call result reasoning assistant user',
    )
    expect(last.of('reasoning').map(({ signature }) => signature)).toEqual([
      'signed:Look first.',
      'signed:Now save.',
      'signed:Report.',
    ])
    expectHistoryKept()
  })
})

test.each(['assistant-ui', 'TanStack AI'])('%s fills in a form', async (name) => {
  const chat = await open(name)
  provider.script = answers(call('ask'))
  await chat.send('Book it')
  await chat.act('fillIn', { name: 'Ada' })
  expect(results()).toEqual(['{"action":"accept","content":{"name":"Ada"}}'])
})

test("assistant-ui's reason for an approval reaches neither the model nor the server", async () => {
  const chat = await open('assistant-ui')
  provider.script = answers(call('save'))
  await chat.send('Save it')
  await chat.act('approveWith', 'checked by hand')
  expect(results()).toEqual(['Saved'])
  for (const { raw } of [...provider.requests, ...crm.requests])
    expect(raw).not.toContain('by hand')
})

test('the result that CopilotKit makes up for an approval gives way to the real one', async () => {
  const chat = await open('CopilotKit')
  provider.script = answers(call('save'))
  await chat.send('Save it')
  await chat.act('decideThroughUi', true)
  expect(results()).toEqual(['Saved'])
  provider.script = answers()
  await chat.send('Thanks')
  expect(results()).toEqual(['Saved'])
})

test('TanStack goes on after it cancels an approval', async () => {
  const chat = await open('TanStack AI')
  provider.script = answers(signedCalls('one', 'save'))
  await chat.send('Save it')
  provider.script = answers()
  await chat.act('cancel')
  await chat.send('Never mind')
  expect(results()).toEqual([expect.stringContaining('declined')])
  expect(crm.calls).toEqual([])
})

test("TanStack's approval says what will be called", async () => {
  const chat = await open('TanStack AI')
  const large = call('save', { note: 'x'.repeat(100_000) })
  provider.script = answers({ calls: [...large.calls, ...call('save', { score: 5 }).calls] })
  await chat.send('Save it')
  expect(await chat.page.evaluate(() => window.app.interrupts())).toMatchObject([
    { kind: 'server-tool-approval', toolName: 'crm__save', originalArgs: null },
    { kind: 'server-tool-approval', toolName: 'crm__save', originalArgs: { score: 5 } },
  ])
  await chat.decide(true)
  expect(results()).toEqual(['Saved', 'Saved'])
})
