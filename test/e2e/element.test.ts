import { readFile } from 'node:fs/promises'
import { describe, expect, test } from 'vitest'
import { PLAIN_HTTP_HOST } from '../support/browser.ts'
import { steps } from '../support/index.ts'
import { heldReply } from '../widget/support.ts'
import {
  ask,
  button,
  drawn,
  expectAccessible,
  field,
  imageWidths,
  say,
  shows,
  startSite,
  transcript,
} from './site.ts'

const PIXEL =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=='
const ANSWER =
  '## Plan\n\n| a | b |\n|---|--:|\n| 1 | 2 |\n\n```js\nlet x = 1\n```\n\n[Docs](/docs)'
const REPORT = { uri: 'crm://report', mimeType: 'application/pdf', blob: btoa('%PDF') }
const tools = {
  report: { run: () => ({ content: [{ type: 'resource', resource: REPORT }] }) },
  lookup: {},
  chart: { run: () => ({ content: [{ type: 'image', mimeType: 'image/png', data: PIXEL }] }) },
  broken: { run: () => ({ isError: true, content: [{ type: 'text', text: 'No luck' }] }) },
  slow: { run: (_, { progress }) => progress(1, 4, 'Page one').then(() => new Promise(() => {})) },
}
const { stack, visit, newPage, address } = await startSite({ servers: { crm: { tools } } })
const { model } = stack
const { crm } = stack.servers

test('a turn shows reasoning, tool cards and Markdown, and carries the metadata', async () => {
  const calls = ['lookup', 'chart', 'broken'].map((name) => ({ call: `crm__${name}` }))
  model.script = steps([{ reasoning: 'Let me see.' }, ...calls], ANSWER)
  const page = await visit({ options: { scope: 'secret-7', metadata: { mcp__id: 'secret-7' } } })
  await ask(page, 'Hello')
  // A picture is fetched only once it is in view.
  await page.getByText('Chart').evaluate((card) => card.scrollIntoView())
  await expect.poll(() => imageWidths(page)).toEqual([1])
  expect(await transcript(page)).toMatch(/Lookup\s+Done\s+Chart\s+Done\s+Broken\s+Failed/)
  expect(await transcript(page)).not.toContain('Let me see.')
  await page.getByText('Reasoning').click()
  await page.getByText('Broken').click()
  await shows(page, 'Let me see.')
  await shows(page, 'No luck')
  expect(await page.getByRole('cell').allInnerTexts()).toEqual(['1', '2'])
  expect(crm.calls.map(({ metadata }) => metadata.id)).toEqual(Array(3).fill('secret-7'))
  expect(await page.evaluate('JSON.stringify([localStorage, sessionStorage])')).not.toContain(
    'secret',
  )
  await expectAccessible(page)
})

test("a tool's file can be downloaded", async () => {
  model.script = steps({ call: 'crm__report' })
  const page = await visit()
  await ask(page, 'Hello')
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByText('Download file').click(),
  ])
  expect(await readFile(await download.path(), 'utf8')).toBe('%PDF')
})

test('an answer cannot fetch or run anything', async () => {
  const link = `${new URL(address()).origin}/?q=secret`
  model.script = steps(
    `![x](${link}) <img src="${link}" onerror="alert(1)"> [y](javascript:alert(1))\n\n<script>alert(1)</script>`,
  )
  // The widget must be safe by itself, on a page with no policy.
  const page = await visit({}, { bypassCSP: true })
  const requested: string[] = []
  page.on('request', (request) => requested.push(new URL(request.url()).origin))
  await ask(page, 'Hello')
  await shows(page, '<script>alert(1)</script>')
  const log = page.getByRole('log')
  expect(await log.locator('img, script').count()).toBe(0)
  expect(await log.getByRole('link').evaluateAll((all) => all.map((a) => a.href))).toEqual([link])
  expect(new Set(requested)).toEqual(new Set([stack.url]))
})

test('Enter sends, but not with Shift or while an IME is composing', async () => {
  const page = await visit()
  await field(page).fill('one')
  await field(page).press('Shift+Enter')
  const session = await page.context().newCDPSession(page)
  await session.send('Input.imeSetComposition', {
    text: 'にほ',
    selectionStart: 2,
    selectionEnd: 2,
  })
  await session.send('Input.dispatchKeyEvent', { type: 'rawKeyDown', key: 'Enter' })
  await session.send('Input.insertText', { text: '日本' })
  await field(page).dispatchEvent('keydown', { key: 'Enter', keyCode: 229 })
  await field(page).press('Enter')
  await shows(page, 'Done.')
  expect(model.requests.map(({ prompt }) => prompt)).toEqual(['one\n日本'])
  expect(await field(page).inputValue()).toBe('')
})

test('it works on plain HTTP with storage blocked, copying included', async () => {
  model.script = steps(ANSWER)
  const page = await newPage()
  await page.addInitScript(
    `Object.defineProperty(window, 'localStorage', { get() { throw new Error('Denied') } })`,
  )
  await page.goto(address({ host: PLAIN_HTTP_HOST, options: { scope: 1 } }))
  expect(
    await page.evaluate('crypto.randomUUID ?? crypto.subtle ?? navigator.clipboard'),
  ).toBeUndefined()
  await ask(page, 'One')
  await button(page, 'Copy').first().click()
  await button(page, 'Copied').waitFor()
  await field(page).press('ControlOrMeta+V')
  await expect.poll(() => field(page).inputValue()).toBe('let x = 1')
  await ask(page, 'Two')
  expect(model.requests[1].raw).toContain('One')
})

test('a running tool shows its progress, and after Stop shows as stopped', async () => {
  model.script = steps({ call: 'crm__slow' })
  const page = await visit()
  await say(page, 'Go')
  const bar = page.getByRole('progressbar', { name: 'Page one' })
  expect(await bar.evaluate((progress) => progress.position)).toBe(0.25)
  await button(page, 'Stop').click()
  await shows(page, 'Stopped')
  await expect.poll(() => crm.calls[0].cancelled).toBe(true)
  model.script = steps('Next.')
  await ask(page, 'And now?')
  await shows(page, 'Next.')
  expect(crm.calls).toHaveLength(1)
})

test('images are attached, shrunk if large, and refused if unreadable', async () => {
  const page = await visit()
  const wide = await page.evaluate(
    `Object.assign(document.createElement('canvas'), { width: 5000 }).toDataURL()`,
  )
  const file = (data) => ({
    name: 'a.png',
    mimeType: 'image/png',
    buffer: Buffer.from(data, 'base64'),
  })
  await page
    .locator('input[type=file]')
    .setInputFiles([PIXEL, PIXEL, wide.split(',')[1], 'AAAA'].map(file))
  await page.getByText('could not be read').waitFor()
  await button(page, 'Remove image').first().click()
  await ask(page, 'Look')
  expect(model.requests[0].prompt).toMatchObject([
    { text: 'Look' },
    { image_url: { url: `data:image/png;base64,${PIXEL}` } },
    { image_url: { url: expect.stringMatching(/^data:image\/jpeg/) } },
  ])
  await expect.poll(() => imageWidths(page)).toEqual([1, 2000])
})

test('scrolling follows the answer until the reader scrolls up', async () => {
  const lines = 'A line.\n\n'.repeat(60)
  const reply = heldReply(`${lines}Middle`, `\n\n${lines}End`)
  model.script = steps(reply.pieces)
  const page = await visit()
  const log = page.getByRole('log')
  const distanceToEnd = () =>
    log.evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight)
  await say(page, 'Go')
  await page.getByRole('paragraph').getByText('Middle').waitFor()
  await expect.poll(distanceToEnd).toBeLessThan(2)
  await log.evaluate((box) => box.scrollTo(0, 100))
  await button(page, 'Jump to latest').waitFor()
  reply.finish()
  await button(page, 'Try again').waitFor()
  await drawn(page)
  expect(await log.evaluate((box) => box.scrollTop)).toBe(100)
  await button(page, 'Jump to latest').click()
  await expect.poll(distanceToEnd).toBeLessThan(2)
})

test('the launcher works by keyboard alone at 360 px, in the words it is given', async () => {
  model.script = steps(`${ANSWER} ${'long'.repeat(50)}`)
  const page = await visit({ attributes: 'launcher' }, { viewport: { width: 360, height: 640 } })
  await page.evaluate(`chat.strings = { open: 'Hilfe' }; chat.suggestions = ['Was nun?']`)
  const focused = () => page.evaluate('chat.shadowRoot.activeElement?.ariaLabel')
  for (const key of ['Tab', 'Enter']) await page.keyboard.press(key)
  await expect.poll(focused).toBe('Message')
  for (const key of ['Shift+Tab', 'Shift+Tab', 'Enter']) await page.keyboard.press(key)
  await button(page, 'Try again').waitFor()
  await drawn(page)
  expect(model.requests[0].prompt).toBe('Was nun?')
  await expect.poll(focused).toBe('Message')
  expect(await page.getByRole('log').evaluate((box) => box.scrollWidth)).toBeLessThanOrEqual(360)
  await expectAccessible(page)
  await page.keyboard.press('Escape')
  await expect.poll(focused).toBe('Hilfe')
  expect(await page.evaluate(`chat.hasAttribute('open')`)).toBe(false)
})

test('no style leaks either way, and variables theme it', async () => {
  const style = `* { color: red !important; letter-spacing: 9px; font: 40px serif }
    backchannel-chat { --bc-text: rgb(1, 2, 3) }`
  const page = await visit({ style, attributes: 'theme="dark"' })
  const look = await page.locator('.bc-panel').evaluate((panel) => {
    const { color, letterSpacing, fontSize, backgroundColor } = getComputedStyle(panel)
    return [color, letterSpacing, fontSize, backgroundColor]
  })
  expect(look).toEqual(['rgb(1, 2, 3)', 'normal', '15px', 'rgb(22, 22, 29)'])
  expect(
    await page.evaluate('document.adoptedStyleSheets.length + document.styleSheets.length'),
  ).toBe(1)
})

describe('errors are in plain words', () => {
  test('offline: the draft comes back, and Try again sends it', async () => {
    const page = await visit()
    await page.context().setOffline(true)
    await say(page, 'Hello')
    await shows(page, 'Check your connection')
    expect(await field(page).inputValue()).toBe('Hello')
    await page.context().setOffline(false)
    await button(page, 'Try again').click()
    await shows(page, 'Done.')
    expect(await field(page).inputValue()).toBe('')
  })

  test('a cut answer keeps its text, and a server that is down is named', async () => {
    model.script = steps(['So far', { fault: 'end' }])
    crm.fault = (_, response) => !!response.writeHead(401).end()
    const page = await visit()
    await ask(page, 'Hello')
    expect(await transcript(page)).toMatch(
      /So far\s+Tools from crm are unavailable.*\s+The answer was cut off/,
    )
    await expectAccessible(page)
  })
})
