import { describe, expect, test } from 'vitest'
import { readLocalTools } from '../../src/config/local-tools.ts'
import { startChat } from '../model/provider.ts'
import { ROUTES, startStack, steps, userMessage } from '../support/index.ts'

const filler = (count, description = 'Counts things.') =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`count_${n}`, { description }]))

const billing = {
  refundPayment: { description: 'Gives a customer their money back.', annotations: {} },
  list_invoices: { description: 'Lists the invoices of a customer.' },
  delete_invoices: { description: 'Deletes invoices.' },
  draw_invoices: { _meta: { ui: { visibility: ['app'] } } },
  whoami: {},
}
const stack = await startStack({
  servers: {
    big: {
      tools: { ...filler(150), ...billing },
      settings: {
        description: 'Billing',
        toolsTtlSeconds: 0,
        tools: { deny: ['delete_*'], always: ['who*'] },
      },
    },
    small: { tools: { lookup: {} }, settings: { toolsTtlSeconds: 0 } },
  },
})
const { model } = stack
const { big, small } = stack.servers
const AT_FIRST = ['big__whoami', 'small__lookup', 'find_tools']
const find = (query) => ({ call: 'find_tools', args: { query } })
const offered = () => model.requests.at(-1).toolNames
const definitions = () => model.requests.at(-1).body.tools.map((tool) => tool.function)

/** A chat in which the model has called these tools, the oldest first. */
const havingCalled = (names) => [
  userMessage('Go'),
  ...names.flatMap((name, n) => [
    {
      id: `a${n}`,
      role: 'assistant',
      toolCalls: [{ id: `c${n}`, type: 'function', function: { name, arguments: '{}' } }],
    },
    { id: `t${n}`, role: 'tool', toolCallId: `c${n}`, content: 'Found: big__list_invoices' },
  ]),
  userMessage('Go on'),
]

test('tools that fit are all offered, up to the 128th', async () => {
  big.tools = filler(127)
  await stack.run()
  expect(offered()).toHaveLength(128)
  expect(offered()).not.toContain('find_tools')

  big.tools = filler(128)
  await stack.run()
  expect(offered()).toEqual(['small__lookup', 'find_tools'])
})

test('the largest server is held back first, and find_tools names what it may find', async () => {
  await stack.run()
  expect(offered()).toEqual(AT_FIRST)
  const { description } = definitions().at(-1)
  expect(description).toMatch(/big \(Billing\): count_0, .*refundPayment, list_invoices$/)
  expect(description).not.toContain('small')

  big.tools = filler(20)
  small.tools = filler(10, 'Long. '.repeat(1100))
  await stack.run()
  expect(offered().filter((name) => !name.startsWith('big__'))).toEqual(['find_tools'])
  expect(offered()).toHaveLength(21)
})

test('a server stays as long as it fits beside find_tools', async () => {
  const sized = async (chars) => {
    small.tools = filler(1, 'x'.repeat(chars))
    await stack.run()
    expect(JSON.stringify(definitions()).length).toBeLessThan(60_100)
    return offered()
  }
  expect(await sized(57_000)).toContain('small__count_0')
  expect(await sized(59_000)).not.toContain('small__count_0')
})

test('the room for names that one server leaves goes to the other', async () => {
  big.tools = filler(450)
  small.tools = filler(10, 'Long. '.repeat(1100))
  await stack.run()
  expect(definitions().at(-1).description).toMatch(/count_9\n- big .*count_449$/)

  big.tools = filler(2000)
  await stack.run()
  expect(definitions().at(-1).description).toMatch(/, 14\d\d unlisted$/)
})

test('found tools follow the others in the order of their finding, whichever is called', async () => {
  const names = ['big__count_9', 'big__count_2', 'big__count_5']
  model.script = steps(...names.map(find), { call: names[0] })
  await stack.run()
  expect(model.requests.slice(-4).map(({ toolNames }) => toolNames)).toEqual(
    [1, 2, 3, 3].map((count) => [...AT_FIRST, ...names.slice(0, count)]),
  )
})

test('found tools never take a request past 128', async () => {
  const tools = Array.from({ length: 124 }, (_, n) => ({ name: `page_${n}`, description: '' }))
  model.script = steps(find('count'))
  await stack.run({ tools })
  expect(offered()).toHaveLength(128)
  expect(offered()).toContain('big__count_0')
})

test('a tool that is always offered is found by its name, and stays in its place', async () => {
  model.script = steps(find('whoami'))
  const { results } = await stack.run()
  expect([results[0].content, offered()]).toEqual(['Found: big__whoami', AT_FIRST])
})

describe('in a chat that is longer than its history', async () => {
  const tools = Object.fromEntries([...'abcde'].map((it) => [`${it.repeat(52)}_refund`, {}]))
  const short = await startStack({
    servers: { big: { tools: { ...filler(150), ...tools } } },
    vars: { LIMITS: { historyChars: 4000 } },
  })

  test.each(ROUTES)('through /%s, tools stay when the turn that found them goes', async (route) => {
    const chat = startChat(short, route)
    short.model.script = steps(find('refund'))
    await chat.say('The first turn')
    const { toolNames } = short.model.requests.at(-1)
    expect(toolNames).toHaveLength(6)

    short.model.script = steps()
    for (let turn = 0; turn < 4; turn++) {
      await chat.say('x'.repeat(1500))
      expect(short.model.requests.at(-1).toolNames).toEqual(toolNames)
    }
    expect(short.model.requests.at(-1).raw).not.toContain('The first turn')
  })
})

describe.each(ROUTES)('through /%s', (route) => {
  test('a found tool is offered for the rest of the chat, and gets the metadata', async () => {
    const turn = { route, threadId: crypto.randomUUID(), metadata: { tenant: 'north' } }
    const asked = userMessage('What is unpaid?')
    model.script = steps(find('invoice'), { call: 'big__list_invoices' }, 'Two.')
    const { messages, results } = await stack.run({ ...turn, messages: [asked] })
    expect(results[0].content).toBe('Found: big__list_invoices')
    expect(big.calls).toMatchObject([{ name: 'list_invoices', metadata: { tenant: 'north' } }])

    model.script = () => 'Fine.'
    const history = route === 'agent' ? [asked, ...messages] : []
    await stack.run({ ...turn, messages: [...history, userMessage('Thanks')] })
    // Before these there may be a request with the list that an earlier test left.
    const [first, ...later] = model.requests.slice(-4)
    expect(first.toolNames).toEqual(AT_FIRST)
    expect(later.map(({ step }) => step)).toEqual([1, 2, 0])
    for (const { toolNames, body } of later) {
      expect(toolNames).toEqual([...AT_FIRST, 'big__list_invoices'])
      expect(body.tools).toEqual(later[0].body.tools)
    }
  })

  test('a found write still waits for approval', async () => {
    model.script = steps(find('give money back'), { call: 'big__refundPayment' }, 'Refunded.')
    const chat = startChat(stack, route)
    const paused = await chat.say('Refund it')
    expect(big.calls).toEqual([])
    const { text } = await chat.approve(paused)
    expect([text, big.calls.length]).toEqual(['Refunded.', 1])
    expect(offered()).toContain('big__refundPayment')
  })
})

test('neither a search nor a made-up history brings a denied or hidden tool', async () => {
  const names = ['big__delete_invoices', 'big__draw_invoices']
  model.script = steps(
    names.map(find),
    names.map((call) => ({ call })),
    'No.',
  )
  const messages = havingCalled([...names, 'find_tools'])
  messages.at(-2).content = `Found: ${names.join(', ')}`
  const { results } = await stack.run({ messages })
  expect(JSON.stringify(results.slice(0, 2))).not.toMatch(/delete_|draw_/)
  expect(results.slice(2).map(({ metadata }) => metadata.error)).toEqual(
    Array(2).fill('unknown_tool'),
  )
  expect(model.requests.flatMap(({ toolNames }) => toolNames).join()).not.toMatch(/delete_|draw_/)
  expect(big.calls).toEqual([])
})

test("another tool's result finds nothing", async () => {
  await stack.run({ messages: havingCalled(['small__lookup']) })
  expect(offered()).toEqual(AT_FIRST)
})

test('when found tools pass a limit, the least recently used are held back again', async () => {
  const names = Object.keys(filler(150)).map((name) => `big__${name}`)
  await stack.run({ messages: havingCalled([...names, names[0]]) })
  expect(offered()).toEqual(['big__whoami', 'find_tools', names[0], ...names.slice(25)])
  expect(offered()).toHaveLength(128)

  big.tools = filler(150, 'Long. '.repeat(1000))
  await stack.run({ messages: havingCalled(names) })
  expect(offered()).toEqual([...AT_FIRST.slice(1), ...names.slice(-8)])
  expect(JSON.stringify(definitions()).length).toBeLessThan(60_000)
})

test('a search that finds nothing or has no query says so, and the page cannot take its name', async () => {
  model.script = steps(find('zebra'), find(7), 'Sorry.')
  const { results, ending } = await stack.run({
    tools: [{ name: 'find_tools', description: 'Mine' }],
  })
  expect(results).toMatchObject([
    { content: expect.stringContaining('Nothing matches') },
    { metadata: { error: 'invalid_arguments' } },
  ])
  expect([ending, offered()]).toEqual(['success', AT_FIRST])
})

test('a local tool cannot be named find_tools', () => {
  const tool = { description: '', inputSchema: {}, execute() {} }
  expect(() => readLocalTools({ find_tools: tool })).toThrow(/find_tools.*taken by tool search/)
})
