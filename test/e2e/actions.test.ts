import { readFile } from 'node:fs/promises'
import { expect, test } from 'vitest'
import { steps } from '../support/index.ts'
import { heldReply } from '../widget/support.ts'
import { ask, button, expectAccessible, field, say, shows, startSite, transcript } from './site.ts'

const link = (uri, name) => ({ type: 'resource_link', uri, name })
const links = [
  link('https://docs.example/a', 'Guide'),
  link('https://docs.example/a', 'Guide'),
  link('crm://7', 'Record'),
]
const tools = {
  search: { run: () => ({ content: links }) },
  close_ticket: { annotations: {} },
}
const { stack, visit } = await startSite({
  entry: new URL('refusing.worker.ts', import.meta.url),
  servers: { crm: { tools } },
})
const { model } = stack
const echo = ({ prompt }) => `Re: ${prompt}`
const file = (name, content, mimeType = '') => ({ name, mimeType, buffer: Buffer.from(content) })

test('any answer can be copied, and any message edited until a write follows it', async () => {
  model.script = echo
  const page = await visit(
    { attributes: 'launcher open' },
    { permissions: ['clipboard-read', 'clipboard-write'] },
  )
  await ask(page, 'One')
  await ask(page, 'Two')
  await button(page, 'Copy').first().click()
  await expect.poll(() => page.evaluate('navigator.clipboard.readText()')).toBe('Re: One')
  expect(await button(page, 'Good answer').count()).toBe(0)

  const editor = page.getByRole('textbox', { name: 'Edit message' })
  await button(page, 'Edit message').first().click()
  await editor.press('Escape')
  await button(page, 'Edit message').first().click()
  await editor.fill('First')
  await expectAccessible(page)
  await editor.press('Enter')
  await expect.poll(() => transcript(page)).toMatch(/^You:\s+First\s+Assistant:\s+Re: First\s*$/)
  expect(await page.evaluate('chat.shadowRoot.activeElement.ariaLabel')).toBe('Message')

  model.script = steps({ call: 'crm__close_ticket' })
  await say(page, 'Close it')
  await button(page, 'Approve').click()
  await shows(page, 'Done.')
  await button(page, 'Try again').waitFor()
  expect(await button(page, 'Edit message').count()).toBe(0)
})

test('an approval says what will happen, and to which record', async () => {
  model.script = steps({ call: 'crm__close_ticket' })
  const page = await visit({ options: { scopeLabel: 'Ticket 42' } })
  expect(await page.getByRole('heading', { level: 2 }).innerText()).toContain('Ticket 42')
  await say(page, 'Close it')
  await button(page, 'Approve').waitFor()
  await page.evaluate(`chat.initialize({ scopeLabel: 'Ticket 43' })`)
  expect(await transcript(page)).toMatch(/will run “Close ticket”\.\s+This is for Ticket 42\./)
  await expectAccessible(page)
})

test('a rating and its comment are stored, and can be taken back', async () => {
  const page = await visit({ attributes: 'feedback' })
  const stored = () => page.evaluate('chat.service.messages.value[1].metadata.feedback')
  await ask(page, 'Hello')
  await button(page, 'Bad answer').click()
  await page.getByLabel('Add a comment').fill('Too short')
  await expectAccessible(page)
  await button(page, 'Submit').click()
  await page.getByLabel('Add a comment').waitFor({ state: 'detached' })
  await page.reload()
  await page.getByRole('button', { name: 'Bad answer', pressed: true }).waitFor()
  expect(await stored()).toMatchObject({ rating: 'down', comment: 'Too short' })
  await button(page, 'Bad answer').click()
  await expect.poll(stored).toBeUndefined()
})

test.each([true, false])('a stopped answer is marked (persist: %s)', async (persist) => {
  model.script = ({ prompt }) => (prompt === 'Go' ? heldReply().pieces : 'Whole.')
  const page = await visit({ options: { persist } })
  await say(page, 'Go')
  await shows(page, 'First half.')
  await button(page, 'Stop').click()
  await shows(page, 'Stopped')
  await ask(page, 'Next')
  if (persist) await page.reload()
  await expect.poll(() => transcript(page)).toMatch(/First half\.\s+Stopped[^]*Whole\.\s*$/)
})

test('past chats can be renamed and searched', async () => {
  const page = await visit()
  for (const text of ['First', 'Second']) {
    await ask(page, text)
    await button(page, 'New chat').click()
  }
  const titles = () => page.locator('.bc-chat span').allInnerTexts()
  await button(page, 'Past chats').click()
  await button(page, 'Rename First').click()
  await page.getByLabel('Title').fill(' Café  <plans> ')
  await expectAccessible(page)
  await button(page, 'Save').click()
  await expect.poll(titles).toEqual(['Second', 'Café <plans>'])
  await page.getByRole('searchbox').fill('cafe')
  await expect.poll(titles).toEqual(['Café <plans>'])
  await page.getByRole('searchbox').fill('100% & more')
  await page.getByText('No chat has that').waitFor()
})

test("a tool's links to web pages show as sources, each once", async () => {
  model.script = steps({ call: 'crm__search' })
  const page = await visit()
  await ask(page, 'Find it')
  const sources = page.getByRole('list', { name: 'Sources' }).getByRole('link')
  expect(await sources.evaluateAll((all) => all.map((a) => [a.href, a.innerText]))).toEqual([
    ['https://docs.example/a', 'Guide\ndocs.example'],
  ])
  await expectAccessible(page)
})

test('files are attached by picker or drop, refused by name, and can be fetched again', async () => {
  const page = await visit()
  await field(page).fill('Compare these')
  await page
    .locator('input[type=file]')
    .setInputFiles([
      file('prices.csv', '\ufeffName;Preis\r\nMüller;12', 'application/vnd.ms-excel'),
      file('plan.docx', 'PK'),
      file('log.txt', 'x'.repeat(500_000)),
    ])
  await page.getByText('“plan.docx” can’t be attached').waitFor()
  await page.getByText('“log.txt” is too large').waitFor()
  await page.getByRole('log').evaluate((log) => {
    const dataTransfer = new DataTransfer()
    for (const name of ['offer.pdf', 'wrong.pdf'])
      dataTransfer.items.add(new File(['%PDF-1.7'], name))
    log.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true, cancelable: true }))
  })
  await button(page, 'Remove wrong.pdf').click()
  await expectAccessible(page)
  expect([await field(page).inputValue(), model.requests]).toEqual(['Compare these', []])
  await field(page).press('Enter')
  await shows(page, 'Done.')
  expect(model.requests[0].raw).toContain('Müller;12')
  expect(model.requests[0].raw).toContain(btoa('%PDF-1.7'))

  await page.reload()
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    button(page, 'offer.pdf').click(),
  ])
  expect(download.suggestedFilename()).toBe('offer.pdf')
  expect(await readFile(await download.path(), 'utf8')).toBe('%PDF-1.7')
})

test.each([true, false])(
  "a refused message shows the operator's words, and leaves the history (persist: %s)",
  async (persist) => {
    const page = await visit({ options: { persist } })
    await say(page, 'My card is 4111')
    await shows(page, 'Leave out <b>card</b> numbers.')
    expect([await field(page).inputValue(), await button(page, 'Try again').count()]).toEqual([
      'My card is 4111',
      0,
    ])
    await ask(page, 'Never mind')
    expect(model.requests.map(({ raw }) => raw.includes('4111'))).toEqual([false])
  },
)

test('a spent budget says when it returns, in local time', async () => {
  const tight = await startSite({ vars: { BUDGETS: { userTokensPerDay: 1 } } })
  const page = await tight.visit({}, { timezoneId: 'Asia/Tokyo', locale: 'en-GB' })
  await ask(page, 'One')
  await say(page, 'Two')
  await expect.poll(() => transcript(page)).toMatch(/usage limit is reached.* 09:00/)
  expect([await field(page).inputValue(), await button(page, 'Try again').count()]).toEqual([
    'Two',
    0,
  ])
})

test("the element takes the page's own cards, under its styles, and another service", async () => {
  model.script = steps([{ call: 'crm__search' }, { call: 'crm__close_ticket' }])
  const page = await visit({ style: 'output { font-style: italic }' })
  await page.evaluate(() => {
    chat.renderTool = ({ name, state }) =>
      name === 'close_ticket' &&
      Object.assign(document.createElement('output'), { textContent: `Closing is ${state}` })
  })
  await say(page, 'Go')
  await page.getByText('Closing is paused').waitFor()
  await button(page, 'Approve').click()
  const card = page.getByText('Closing is done')
  expect(await card.evaluate((output) => getComputedStyle(output).fontStyle)).toBe('italic')
  expect(await page.locator('.bc-tool-name').allInnerTexts()).toEqual(['Search'])
  await expectAccessible(page)

  await page.evaluate(() => {
    const { service } = document.createElement('backchannel-chat')
    service.initialize({ scope: 'other' })
    chat.service = window.other = service
  })
  await shows(page, 'How can I help?')
  model.script = echo
  await page.evaluate(`chat.send('Elsewhere')`)
  await shows(page, 'Re: Elsewhere')
  expect(
    await page.evaluate(
      '[chat.service === other, other.messages.value.length, chat.children.length]',
    ),
  ).toEqual([true, 2, 0])
})
