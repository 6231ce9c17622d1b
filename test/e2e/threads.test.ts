import { expect, test } from 'vitest'
import { steps } from '../support/index.ts'
import { heldReply } from '../widget/support.ts'
import { ask, button, expectAccessible, say, shows, startSite, transcript } from './site.ts'

const requestedSchema = {
  type: 'object',
  required: ['name', 'seats', 'days'],
  properties: {
    name: { type: 'string', title: 'Name', description: 'As on the badge' },
    note: { type: 'string' },
    seats: { type: 'integer', minimum: 1, default: 2 },
    lunch: { type: 'boolean', default: true },
    start: { type: 'string', format: 'date-time', default: '2027-03-01T09:30:00Z' },
    room: {
      type: 'string',
      oneOf: ['a', 'b'].map((id) => ({ const: id, title: `Room ${id}` })),
      default: 'b',
    },
    days: {
      type: 'array',
      minItems: 2,
      items: { type: 'string', enum: ['Mon', 'Tue', 'Wed'] },
      default: ['Tue'],
    },
  },
}
const form = {
  method: 'elicitation/create',
  params: { message: 'Who is it for?', requestedSchema },
}
const tools = {
  write: { annotations: {} },
  book: {
    run: (_, { inputResponses }) =>
      inputResponses
        ? JSON.stringify(inputResponses.form)
        : { resultType: 'input_required', inputRequests: { form } },
  },
}
const { stack, visit, address } = await startSite({ servers: { crm: { tools } } })
const { model } = stack
const { crm } = stack.servers
const WRITE = { call: 'crm__write', args: { amount: 250 } }
const WHOLE = /^You:\s+Go\s+Assistant:\s+First half\. Second half\.\s*$/

async function openTab(page) {
  const tab = await page.context().newPage()
  await tab.goto(page.url())
  return tab
}

test('a reload in mid-answer shows it finish, as does a tab that was already open', async () => {
  const reply = heldReply()
  model.script = steps(reply.pieces)
  const page = await visit()
  const tab = await openTab(page)
  await say(page, 'Go')
  await shows(tab, 'First half.')
  await page.reload()
  await button(page, 'Stop').waitFor()
  reply.finish()
  for (const each of [page, tab]) await expect.poll(() => transcript(each)).toMatch(WHOLE)
  expect(model.requests).toHaveLength(1)
})

test('an approval survives a reload, and goes from the click to exactly one call', async () => {
  model.script = steps(WRITE)
  const page = await visit({ options: { metadata: { mcp__id: 7 } } })
  await say(page, 'Pay')
  await button(page, 'Approve').waitFor()
  await page.reload()
  await expect.poll(() => transcript(page)).toMatch(/Allow this action\?[^]*amount\s+250/)
  await button(page, 'Approve').hover()
  await expectAccessible(page)
  expect(crm.calls).toEqual([])

  await page.evaluate('chat.initialize({ metadata: { mcp__id: 8 } })')
  await button(page, 'Approve').click()
  await shows(page, 'The page has changed')
  await page.evaluate('chat.initialize({ metadata: { mcp__id: 7 } })')
  await button(page, 'Approve').evaluate((approve) => [approve.click(), approve.click()])
  await shows(page, 'Done.')
  expect(crm.calls).toMatchObject([{ arguments: { amount: 250 }, metadata: { id: 7 } }])
})

test('declining in a second tab calls nothing, and shows in both', async () => {
  model.script = steps(WRITE)
  const page = await visit()
  await say(page, 'Pay')
  await button(page, 'Approve').waitFor()
  const tab = await openTab(page)
  await button(tab, 'Decline').click()
  for (const each of [page, tab]) await shows(each, 'Declined')
  expect([await button(page, 'Approve').count(), crm.calls]).toEqual([0, []])
})

test("a server's form is checked, and answered with JSON types and defaults", async () => {
  model.script = steps({ call: 'crm__book' })
  const page = await visit({}, { timezoneId: 'Asia/Tokyo' })
  await say(page, 'Book')
  await page.getByLabel('Name').fill('Guest')
  expect(await page.getByLabel('Start').inputValue()).toBe('2027-03-01T18:30')
  await expectAccessible(page)
  await button(page, 'Submit').click()
  expect(await page.getByLabel('Mon').evaluate((box) => box.validationMessage)).toBe(
    'Choose at least 2.',
  )
  await page.getByLabel('Wed').check()
  await button(page, 'Submit').click()
  await shows(page, 'Done.')
  expect(JSON.parse(model.requests[1].toolResults[0]).content).toEqual({
    name: 'Guest',
    seats: 2,
    lunch: true,
    start: '2027-03-01T09:30:00.000Z',
    room: 'b',
    days: ['Tue', 'Wed'],
  })
})

test("past chats are the scope's own, and can be opened and deleted", async () => {
  const page = await visit({ options: { scope: 'b' } })
  await ask(page, 'Elsewhere')
  await page.goto(address({ options: { scope: 'a' } }))
  await ask(page, 'First')
  await button(page, 'New chat').click()
  await ask(page, 'Second')
  const titles = () => page.locator('.bc-chats span').allInnerTexts()
  await button(page, 'Past chats').click()
  await expect.poll(titles).toEqual(['Second', 'First'])
  await expectAccessible(page)
  await button(page, 'Delete Second').click()
  await button(page, 'Delete').click()
  await expect.poll(titles).toEqual(['First'])
  await page.getByText('First').click()
  await page.reload()
  await shows(page, 'First')
})

test('a chat that is gone gives way to a new one, and a chosen threadId stays', async () => {
  const page = await visit()
  await ask(page, 'Hello')
  const threadId = () => page.evaluate('chat.service.threadId.value')
  const before = await threadId()
  // Another key is another owner, to whom the thread is a 404.
  await page.evaluate(() => {
    for (const [name, value] of Object.entries(localStorage))
      if (!value.includes(' ')) localStorage.setItem(name, 'k'.repeat(32))
  })
  await page.reload()
  await shows(page, 'How can I help?')
  expect(await threadId()).not.toBe(before)

  await page.evaluate(`chat.initialize({ threadId: 'order/7' }); chat.send('Mine')`)
  await page.goto(address({ options: { threadId: 'order/7' } }))
  await shows(page, 'Mine')
})

test("a chosen threadId is followed across tabs, and leaves the scope's own chat", async () => {
  const page = await visit()
  await ask(page, 'Own')
  const tab = await openTab(page)
  for (const each of [page, tab]) await each.evaluate(`chat.initialize({ threadId: 'ticket' })`)
  await ask(page, 'Ticket')
  await shows(tab, 'Ticket')
  await page.reload()
  await shows(page, 'Own')
})

test('a chat that is deleted goes from every tab, with its pause', async () => {
  model.script = steps(WRITE)
  const page = await visit()
  await say(page, 'Pay')
  await button(page, 'Approve').waitFor()
  const tab = await openTab(page)
  await button(tab, 'Approve').waitFor()
  await page.evaluate('chat.service.deleteChat(chat.service.threadId.value)')
  for (const each of [page, tab]) await shows(each, 'How can I help?')
})

test('reset forgets everything, in every tab', async () => {
  const page = await visit()
  await ask(page, 'Private')
  const tab = await openTab(page)
  await shows(tab, 'Private')
  await page.evaluate('chat.reset()')
  for (const each of [page, tab]) await shows(each, 'How can I help?')
  expect(await page.evaluate('localStorage.length')).toBe(0)
  expect(await tab.evaluate('chat.service.listChats()')).toEqual({ threads: [] })
})

test('a chat that could not load does so when the network returns', async () => {
  const page = await visit({ options: { scope: 'a' } })
  await ask(page, 'Hello')
  await page.goto(address())
  await page.context().setOffline(true)
  await page.evaluate(`chat.initialize({ scope: 'a' })`)
  await shows(page, 'Check your connection')
  await page.context().setOffline(false)
  await shows(page, 'Hello')
})
