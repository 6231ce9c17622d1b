import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { readLocalTools } from '../../src/config/local-tools.ts'
import { createRanking } from '../../src/tools/search/ranking.ts'
import { ROUTES, startStack, steps, userMessage } from '../support/index.ts'
import { approve, threadOf } from '../thread/threads.ts'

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
    const [first, ...later] = model.requests
    expect(first.toolNames).toEqual(AT_FIRST)
    expect(later).toHaveLength(3)
    for (const { toolNames, body } of later) {
      expect(toolNames).toEqual(['big__list_invoices', ...AT_FIRST])
      expect(body.tools).toEqual(later[0].body.tools)
    }
  })
})

test('a found write still waits for approval', async () => {
  model.script = steps(find('give money back'), { call: 'big__refundPayment' }, 'Refunded.')
  const thread = threadOf(stack)
  const { interrupts } = await thread.run()
  expect(big.calls).toEqual([])
  const { text } = await thread.run({ messages: [], resume: approve(interrupts[0]) })
  expect([text, big.calls.length]).toEqual(['Refunded.', 1])
  expect(offered()).toContain('big__refundPayment')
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
  expect(offered()).toEqual([names[0], ...names.slice(25), 'big__whoami', 'find_tools'])
  expect(offered()).toHaveLength(128)

  big.tools = filler(150, 'Long. '.repeat(1000))
  await stack.run({ messages: havingCalled(names) })
  expect(offered()).toEqual([...names.slice(-8), ...AT_FIRST.slice(1)])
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

describe('ranking', () => {
  const toolOf = (tool, description, n = '') => ({
    definition: { name: `s__${n}${tool}`, description, inputSchema: {} },
    origin: { server: 's', tool },
  })

  test.each([
    ['creating issues', 'createIssue'],
    ['html page', 'getHTMLPage'],
    ['查询订单', 'a'],
    ['ЗАКАЗЫ', 'b'],
    ['the search for a page', 'getHTMLPage'],
  ])('%j finds %s', (query, name) => {
    const tools = [
      toolOf('search', 'Finds text.'),
      toolOf('createIssue', ''),
      toolOf('getHTMLPage', 'Searches for a page.'),
      toolOf('a', '按编号查询一个订单'),
      toolOf('b', 'Заказы клиента'),
    ]
    expect(createRanking(tools)(query)[0]).toBe(`s__${name}`)
  })

  test('an exact name comes first, whatever the other tools say', async () => {
    const names = fc.uniqueArray(fc.stringMatching(/^[\w.-]{1,12}$/), { minLength: 1 })
    const property = fc.property(names, fc.string({ unit: 'grapheme' }), (given, text) => {
      const tools = given.map((name, n) =>
        toolOf(name, n > 0 ? `${text} ${given[0]} `.repeat(5) : '', n),
      )
      const rank = createRanking(tools)
      const { name } = tools[0].definition
      expect([rank(name)[0], rank(` ${given[0]}\n`)[0], rank(`${text} "${name}"`)[0]]).toEqual([
        name,
        name,
        name,
      ])
    })
    await fc.assert(property, { seed: 1, numRuns: 300 })
  })
})

test('a local tool cannot be named find_tools', () => {
  const tool = { description: '', inputSchema: {}, execute() {} }
  expect(() => readLocalTools({ find_tools: tool })).toThrow(/find_tools.*taken by tool search/)
})
