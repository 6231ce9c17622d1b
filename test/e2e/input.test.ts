import { expect, test } from 'vitest'
import { steps } from '../support/index.ts'
import { heldReply } from '../widget/support.ts'
import { ask, button, field, imageWidths, say, shows, startSite, transcript } from './site.ts'

const requestedSchema = {
  type: 'object',
  properties: {
    name: { type: 'string' },
    note: { type: 'string', default: 'None' },
    lunch: { type: 'boolean' },
    room: { type: 'string', enum: ['a', 'b'] },
  },
}
const form = { method: 'elicitation/create', params: { message: 'Who?', requestedSchema } }
const tools = {
  write: { annotations: {} },
  book: {
    run: (_, { inputResponses }) =>
      inputResponses
        ? JSON.stringify(inputResponses.form.content)
        : { resultType: 'input_required', inputRequests: { form } },
  },
}
const { stack, visit } = await startSite({ servers: { crm: { tools } } })
const { model } = stack

test('an image from the clipboard is attached', async () => {
  const page = await visit({}, { permissions: ['clipboard-read', 'clipboard-write'] })
  await page.evaluate(async () => {
    const canvas = new OffscreenCanvas(30, 20)
    canvas.getContext('2d')
    const item = new ClipboardItem({ 'image/png': await canvas.convertToBlob() })
    await navigator.clipboard.write([item])
  })
  await field(page).press('ControlOrMeta+V')
  await expect.poll(() => imageWidths(page)).toEqual([30])
  await button(page, 'Send').click()
  await shows(page, 'Done.')
  expect(model.requests[0].raw).toContain('data:image/png;base64,')
})

test("an image is sent as the type that it is, whatever its file's name says", async () => {
  const page = await visit()
  for (const type of ['image/jpeg', 'image/webp', 'image/png']) {
    const url = await page.evaluate((as) => document.createElement('canvas').toDataURL(as), type)
    const buffer = Buffer.from(url.split(',')[1], 'base64')
    const picker = page.locator('input[type=file]')
    await picker.setInputFiles({ name: 'saved.gif', mimeType: 'image/gif', buffer })
    await expect.poll(() => page.getByRole('img').last().getAttribute('src')).toBe(url)
  }
})

test('Enter straight after a paste waits for the image, and holds back if it is unreadable', async () => {
  const page = await visit()
  const pasteAndEnter = (readable) =>
    field(page).evaluate(async (box, isReadable) => {
      const canvas = new OffscreenCanvas(3000, 3000)
      canvas.getContext('2d')
      const bytes = isReadable ? await canvas.convertToBlob() : 'junk'
      const clipboardData = new DataTransfer()
      clipboardData.items.add(new File([bytes], 'a.png', { type: 'image/png' }))
      box.dispatchEvent(new ClipboardEvent('paste', { clipboardData }))
      box.dispatchEvent(new KeyboardEvent('keydown', { key: 'Enter' }))
    }, readable)
  await field(page).fill('What is this?')
  await pasteAndEnter(false)
  await page.getByText('could not be read').waitFor()
  await pasteAndEnter(true)
  await shows(page, 'Done.')
  expect(model.requests.map(({ prompt }) => prompt)).toMatchObject([
    [{ text: 'What is this?' }, { image_url: { url: expect.stringContaining('image/jpeg') } }],
  ])
})

test('a form keeps its values through a closed panel and a failed Submit', async () => {
  model.script = steps({ call: 'crm__book' })
  const page = await visit({ attributes: 'launcher open' })
  await say(page, 'Book')
  await page.getByLabel('Name').fill('Guest')
  await page.getByLabel('Note').clear()
  await page.getByLabel('Lunch').check()
  await page.getByLabel('Room').selectOption('b')
  await page.getByLabel('Name').press('Escape')
  await button(page, 'Open chat').click()
  await page.context().setOffline(true)
  await button(page, 'Submit').click()
  await button(page, 'Try again').waitFor()
  await page.context().setOffline(false)
  expect(await page.getByLabel('Name').inputValue()).toBe('Guest')
  expect(await page.getByLabel('Note').inputValue()).toBe('')

  // Try again would send the old name.
  await page.getByLabel('Name').fill('Host')
  await button(page, 'Try again').waitFor({ state: 'detached' })
  await button(page, 'Submit').click()
  await shows(page, 'Done.')
  const [answers] = model.requests[1].toolResults
  expect(JSON.parse(answers)).toMatchObject({ name: 'Host', lunch: true, room: 'b' })
})

const savedInTab = (page) => page.evaluate('JSON.stringify(sessionStorage)')

test('a reload keeps what is in a form, an editor and a comment, and a sign-out forgets it', async () => {
  const page = await visit({ attributes: 'feedback' })
  await ask(page, 'Hello')
  await button(page, 'Bad answer').click()
  await page.getByLabel('Add a comment').waitFor()
  model.script = steps({ call: 'crm__book' })
  await say(page, 'Book')
  await button(page, 'Edit message').first().click()
  const names = ['Name', 'Edit message', 'Add a comment']
  const box = (name) => page.getByRole('textbox', { name, exact: true })
  for (const name of names) await box(name).fill(`Typed in ${name}`)
  await page.getByLabel('Lunch').check()

  await page.reload()
  for (const name of names) expect(await box(name).inputValue()).toBe(`Typed in ${name}`)
  await page.locator('.bc-pause').getByRole('button', { name: 'Submit' }).click()
  await expect.poll(() => savedInTab(page)).not.toContain('Typed in Name')
  await expect.poll(() => model.requests.at(-1).toolResults).toHaveLength(1)
  const [answers] = model.requests.at(-1).toolResults
  expect(JSON.parse(answers)).toMatchObject({ name: 'Typed in Name', lunch: true })

  expect(await savedInTab(page)).toContain('Typed in')
  await page.evaluate('chat.reset()')
  expect(await savedInTab(page)).not.toContain('Typed in')
})

test('a double click on Send does not stop the answer', async () => {
  const reply = heldReply()
  model.script = steps(reply.pieces)
  const page = await visit()
  await field(page).fill('Go')
  await button(page, 'Send').dblclick({ delay: 40 })
  await shows(page, 'First half.')
  reply.finish()
  await shows(page, 'Second half.')
})

test('of two approvals, a double click answers one, which then waits for the user no more', async () => {
  model.script = steps([1, 2].map((n) => ({ call: 'crm__write', args: { n } })))
  const page = await visit()
  await say(page, 'Pay')
  await button(page, 'Approve').first().dblclick({ delay: 40 })
  await expect.poll(() => transcript(page)).toMatch(/Write\s+Answered\s+Write\s+Waiting for you/)
  await button(page, 'Approve').click()
  await shows(page, 'Done.')
  expect(stack.servers.crm.calls).toHaveLength(2)
})
