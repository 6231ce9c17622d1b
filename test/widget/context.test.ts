import { expect, test, vi } from 'vitest'
import { ref } from 'vue'
import { startStack, steps } from '../support/index.ts'
import { openService, startNetwork } from './support.ts'

const stack = await startStack({
  servers: { crm: { tools: { read: {}, write: { annotations: {} } } } },
  vars: { MODEL_CONTEXT: '*' },
})
const { model } = stack

test.each([
  ['an object', (page) => ({ 'Open page': page, Rows: [1, 2], Unset: undefined })],
  [
    'a getter of entries',
    (page) => () => [
      { description: 'Open page', value: page.value },
      { description: 'Rows', value: [1, 2] },
    ],
  ],
])('context as %s is read at each send, and stays through initialize', async (_, toContext) => {
  const network = await startNetwork(stack.url)
  const page = ref('Billing')
  const chat = openService(network.url, { context: toContext(page) })
  page.value = 'Invoices'
  chat.initialize({})
  await chat.send('Where am I?')
  expect(network.requests[0].body.context).toEqual([
    { description: 'Open page', value: 'Invoices' },
    { description: 'Rows', value: '[1,2]' },
  ])
  expect(model.requests[0].raw).toContain('Invoices')
})

test('metadata never goes out as context, nor context as metadata, nor the label at all', async () => {
  using warn = vi.spyOn(console, 'warn').mockReturnValue()
  const network = await startNetwork(stack.url)
  const chat = openService(network.url, {
    metadata: { mcp__id: 1, plain: 'secret' },
    context: { mcp__tenant: 'secret', MCP_id: 'secret' },
    scopeLabel: 'Ticket secret',
  })
  await chat.send('One')
  await chat.send('Two')
  expect(JSON.stringify(network.requests)).not.toContain('secret')
  expect(warn).toHaveBeenCalledTimes(3)
})

test("a pause keeps its turn's label, and another scope does not inherit one", async () => {
  model.script = steps({ call: 'crm__write' })
  const chat = openService(stack.url, { scope: 'tickets', scopeLabel: 'Ticket 42' })
  await chat.send('Close it')
  chat.initialize({ scopeLabel: 'Ticket 43' })
  expect([chat.scopeLabel.value, chat.turnLabel.value]).toEqual(['Ticket 43', 'Ticket 42'])
  chat.initialize({ scope: 'tickets' })
  expect(chat.scopeLabel.value).toBe('Ticket 43')
  chat.initialize({ scope: 'orders' })
  expect(chat.scopeLabel.value).toBeUndefined()
})
