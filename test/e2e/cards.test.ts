import { expect, test } from 'vitest'
import { steps } from '../support/index.ts'
import {
  ask,
  button,
  expectAccessible,
  imageWidths,
  say,
  shows,
  startSite,
  transcript,
} from './site.ts'

const PIXEL =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=='
const requestedSchema = {
  type: 'object',
  properties: {
    note: { type: 'string', default: 'None' },
    seats: { type: 'integer', minimum: 0.5, default: 2 },
    day: { type: 'string', format: 'date' },
    time: { type: 'string', format: 'date-time' },
    account: { type: 'integer' },
    site: { type: 'string', pattern: '^[a-z]+$' },
  },
}
const form = { method: 'elicitation/create', params: { message: 'Who?', requestedSchema } }
const answers = []
const tools = {
  pay: { annotations: {}, run: () => new Promise(() => {}) },
  chart: { run: () => ({ content: [{ type: 'image', mimeType: 'image/png', data: PIXEL }] }) },
  book: {
    run(_, { inputResponses }) {
      if (!inputResponses) return { resultType: 'input_required', inputRequests: { form } }
      answers.push(inputResponses.form)
      const isError = inputResponses.form.action !== 'accept'
      return { isError, content: [{ type: 'text', text: 'Noted' }] }
    },
  },
}
const { stack, visit } = await startSite({ servers: { crm: { tools } } })
const { model } = stack
const { crm } = stack.servers

test.each([true, false])(
  'a stopped write says that it may have run (persist: %s)',
  async (persist) => {
    model.script = steps({ call: 'crm__pay', args: '{"account":1915883588174806058}' })
    const page = await visit({ options: { persist } })
    await say(page, 'Pay')
    await shows(page, '1915883588174806058')
    await button(page, 'Approve').click()
    await expect.poll(() => crm.calls).toHaveLength(1)
    await button(page, 'Stop').click()
    await shows(page, 'This action may have run')
    await button(page, 'Try again').click()
    await shows(page, 'Done.')
    expect(await transcript(page)).toMatch(/Pay\s+May have run/)
    await expectAccessible(page)
  },
)

test('a cleared field stays absent, and a bad value is told at its field', async () => {
  model.script = steps({ call: 'crm__book' })
  const page = await visit()
  await say(page, 'Book')
  await page.getByLabel('Note').clear()
  await page.getByLabel('Day').evaluate((input) => (input.value = '20270-03-01'))
  await button(page, 'Submit').click()
  expect(await page.getByLabel('Day').evaluate((input) => input.validationMessage)).toContain(
    '9999',
  )
  await page.getByLabel('Day').fill('2027-03-01')

  // Only the service checks this one.
  await page.getByLabel('Site').fill('North 1')
  await button(page, 'Submit').click()
  const complaint = page.locator('.bc-field', { hasText: 'Check this value.' })
  expect(await complaint.innerText()).toContain('Site')
  await page.getByLabel('Site').fill('north')
  await complaint.waitFor({ state: 'detached' })
  await button(page, 'Submit').click()
  await shows(page, 'Done.')
  expect(answers.at(-1).content).toEqual({ seats: 2, day: '2027-03-01', site: 'north' })
})

test('a value that could not be sent as typed is refused at its field', async () => {
  model.script = steps({ call: 'crm__book' })
  const page = await visit()
  await say(page, 'Book')
  const [time, account] = [page.getByLabel('Time'), page.getByLabel('Account')]
  await time.fill('20270-03-01T10:00')
  await account.fill('1915883588174806058')
  for (const input of [time, account])
    expect(await input.evaluate(({ validity }) => validity.rangeOverflow)).toBe(true)
  await time.clear()
  await account.fill('191588358817481')
  await button(page, 'Submit').click()
  await shows(page, 'Done.')
  expect(answers.at(-1).content.account).toBe(191588358817481)
})

test('a declined form says so, and its server hears `decline`', async () => {
  model.script = steps({ call: 'crm__book' })
  const page = await visit()
  await say(page, 'Book')
  await button(page, 'Decline').click()
  await expect.poll(() => transcript(page)).toMatch(/Book\s+Declined/)
  expect(answers.at(-1)).toEqual({ action: 'decline' })
})

test('a deletion that fails is told at its row, and a chat that is gone leaves the list', async () => {
  const page = await visit()
  for (const text of ['First', 'Second']) {
    await ask(page, text)
    await button(page, 'New chat').click()
  }
  await button(page, 'Past chats').click()
  await button(page, 'Delete Second').click()
  await page.context().setOffline(true)
  await button(page, 'Delete').click()
  const row = page.getByRole('listitem').filter({ has: page.getByRole('alert') })
  expect(await row.innerText()).toMatch(/^Second[^]*Check your connection/)
  await expectAccessible(page)

  await page.context().setOffline(false)
  await page.evaluate(async () => {
    const { threads } = await chat.service.listChats()
    await chat.service.deleteChat(threads[0].id)
  })
  await button(page, 'Try again').click()
  await expect.poll(() => page.locator('.bc-chats span').allInnerTexts()).toEqual(['First'])
  expect(await page.getByRole('alert').count()).toBe(0)
})

test("a stored chat's picture is fetched when it scrolls into view, and again after a failure", async () => {
  model.script = steps({ call: 'crm__chart' })
  const page = await visit()
  await ask(page, 'Chart')
  await page.getByRole('img').waitFor()
  model.script = steps()
  await page.evaluate((text) => chat.send(text), 'A line.\n'.repeat(80))
  let fetches = 0
  await page.route('**/media/*', (route) => (++fetches === 1 ? route.abort() : route.continue()))
  await page.reload()
  await button(page, 'Try again').waitFor()
  await page.waitForTimeout(200)
  expect(fetches).toBe(0)
  await page.getByRole('log').evaluate((box) => box.scrollTo(0, 0))
  await shows(page, 'could not be loaded')
  await button(page, 'Try again').first().click()
  await expect.poll(() => imageWidths(page)).toEqual([1])
})

test.each([
  [{ status: 429, body: { error: { code: 'insufficient_quota' } } }, 'out of credit', 0],
  [{ status: 401 }, 'not set up correctly', 0],
  [['So far', { fault: 'end' }], 'cut off', 1],
])(
  'a failed model is explained, with Try again only if it can help: %j',
  async (reply, words, buttons) => {
    model.script = () => reply
    const page = await visit()
    await say(page, 'Hello')
    await shows(page, words)
    expect(await button(page, 'Try again').count()).toBe(buttons)
  },
)

test('the user is told of an attachment that the model did not get', async () => {
  const page = await visit()
  const source = { type: 'data', mimeType: 'application/zip', value: 'AAAA' }
  await page.evaluate((part) => chat.send('Read', [part]), { type: 'document', source })
  await shows(page, 'can’t read an attachment')
})
