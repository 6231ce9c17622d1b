import { gzipSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { steps } from '../support/index.ts'
import { heldReply } from '../widget/support.ts'
import { LANGUAGES, REPORT } from './answers.ts'
import {
  ask,
  button,
  drawn,
  expectAccessible,
  say,
  shows,
  startSite,
  takeTurn,
  transcript,
} from './site.ts'

const { stack, visit, newPage, address } = await startSite()
const { model } = stack
const PHONE = { viewport: { width: 360, height: 700 } }
const css = (locator, property) =>
  locator.evaluate((element, name) => getComputedStyle(element)[name], property)

test('at most 62 KiB load before the first message, and the rest on first need', async () => {
  const page = await newPage()
  const scripts = []
  page.on('response', (response) => response.url().includes('/widget') && scripts.push(response))
  const loaded = () => scripts.map((script) => /\/(\w+)[\w-]*\.js/.exec(script.url())[1])
  await page.goto(address())
  await shows(page, 'How can I help?')
  expect(loaded()).toEqual(['widget'])
  expect(gzipSync(await scripts[0].body()).length).toBeLessThanOrEqual(62 * 1024)

  await ask(page, 'Hello')
  expect(loaded()).toEqual(['widget', 'MarkdownBlocks'])
  model.script = () => REPORT
  await ask(page, 'More')
  await expect.poll(() => loaded().slice(2).toSorted()).toEqual(['highlight', 'math'])
  expect(scripts[1].headers()['cache-control']).toContain('immutable')
  expect((await stack.request('/widget/constructor')).status).toBe(404)
})

test('a rich answer is readable at 360 px, under a strict policy', async () => {
  model.script = steps(REPORT)
  const page = await visit({}, PHONE)
  await ask(page, 'Hello')
  await expect.poll(() => page.locator('math').count()).toBe(4)
  const text = await transcript(page)
  expect(text).toContain('12*250 + 3*400 = 4,200, so the price moves from $5 to $10')
  expect(text).not.toMatch(/\\|\[[!^]|\$\$/)
  const [above, below] = await Promise.all(
    [0, 1].map((index) => page.locator('mfrac > *').nth(index).boundingBox()),
  )
  expect(above.y + above.height).toBeLessThanOrEqual(below.y)

  const keyword = page.locator('pre').getByText('def', { exact: true })
  expect(await css(keyword, 'color')).not.toBe(await css(page.locator('pre').first(), 'color'))
  expect(await page.getByRole('note').first().innerText()).toMatch(/^Warning\s+Changing/)

  const lineCount = (name) =>
    page.getByRole('cell', { name }).evaluate((cell) => {
      const range = new Range()
      range.selectNodeContents(cell)
      return range.getClientRects().length
    })
  expect(await lineCount('14 March 2027')).toBe(1)
  expect(await lineCount('Asked for a quote')).toBeLessThanOrEqual(4)
  expect(await page.getByRole('log').evaluate((log) => log.scrollWidth)).toBeLessThanOrEqual(360)

  const note = page.locator('[data-note]')
  await page.locator('[data-ref]').click()
  expect(await note.evaluate((element) => element.matches(':focus'))).toBe(true)
  await note.click()
  expect(await page.locator('[data-ref]:focus').count()).toBe(1)
  await expectAccessible(page)
})

test('each block runs in its own direction, and CJK text has its bold and its links', async () => {
  model.script = steps(LANGUAGES)
  const page = await visit({}, PHONE)
  await ask(page, 'Hello')
  const blocks = await page.locator('.bc-markdown :is(p, li, code)').all()
  const directions = await Promise.all(blocks.map((block) => css(block, 'direction')))
  expect(directions).toEqual(['ltr', 'rtl', 'ltr', 'rtl', 'rtl', 'ltr'])
  expect(await page.locator('.bc-markdown strong').innerText()).toBe('注意：')
  expect(await page.getByRole('link').getAttribute('href')).toBe('https://app.example/r/7')
  await expectAccessible(page)
})

test('half-written marks do not show while an answer streams', async () => {
  const reply = heldReply('Open **the [guide](https://app.exa', 'mple/guide)** now')
  model.script = steps(reply.pieces)
  const page = await visit()
  await say(page, 'Hello')
  await shows(page, 'Open the guide')
  expect(await page.locator('.bc-markdown strong').innerText()).toBe('the guide')
  expect(await page.getByRole('link').count()).toBe(0)
  reply.finish()
  await page.getByRole('link', { name: 'guide' }).waitFor()
})

test('TeX cannot link, load, style or stall the page, and what is faulty shows as written', async () => {
  const refused = [
    String.raw`\frac{1}{`,
    String.raw`\href{https://x.test}{a}`,
    String.raw`\includegraphics{https://x.test/a.png}`,
    String.raw`\style{position:fixed}{a}`,
    String.raw`a \ref{b}`,
    String.raw`\def\a#1{#1#1}${'\\a{'.repeat(40)}x${'}'.repeat(40)}`,
    `${'\\cancelto{a}{'.repeat(30)}x${'}'.repeat(30)}`,
    String.raw`\begin{alignat}{999999999}a\end{alignat}`,
    String.raw`\begin{matrix}${'&'.repeat(900)}${'\\\\'.repeat(450)}\end{matrix}`,
  ]
  const typeset = [String.raw`\pmb{a} \tag{1} \label{chat}`, '20% \\times 50']
  model.script = steps([...refused, ...typeset].map((tex) => `$$\n${tex}\n$$`).join('\n\n'))
  const page = await visit()
  await ask(page, 'Hello')
  await expect.poll(() => page.locator('.bc-math code').allTextContents()).toEqual(refused)
  await drawn(page)
  expect(await page.locator('math').last().textContent()).toBe('20%×50')
  expect(await page.locator('.bc-math :is([id], [href], img)').count()).toBe(0)
})

test.each([
  ['MarkdownBlocks', 'Some **bold**', 'Some **bold**', '.bc-markdown strong'],
  ['math', 'So \\(x^2\\)', 'x^2', 'math'],
  ['highlight', '```js\nconst a\n```', 'const a', 'pre [data-kind]'],
])(
  'without its %s chunk the text shows, and the next need loads it',
  async (name, text, plain, rich) => {
    model.script = () => text
    const page = await visit()
    await page.route(`**/widget/${name}-*`, (route) => route.abort())
    await takeTurn(page, 'One')
    await shows(page, plain)
    expect(await page.locator(rich).count()).toBe(0)
    await page.unrouteAll()
    await ask(page, 'Two')
    await expect.poll(() => page.locator(rich).count()).toBe(2)
  },
)

test('a view that fails to load offers to try again', async () => {
  const page = await visit()
  await page.route('**/widget/*', (route) => route.abort())
  await button(page, 'Past chats').click()
  await page.getByRole('alert').waitFor()
  await page.unrouteAll()
  await button(page, 'Try again').click()
  await page.getByText('No past chats yet.').waitFor()
})

test('the text shows while a chunk hangs', async () => {
  model.script = steps('Some **bold**')
  const page = await visit()
  await page.route('**/widget/*', () => {})
  await say(page, 'One')
  await shows(page, 'Some **bold**')
})

test('huge blocks are drawn whole, and long code is copied whole', async () => {
  const code = Array.from({ length: 900 }, (_, n) => `const a${n} = "${n}"`).join('\n')
  const rows = '| a | **b** |\n'.repeat(500)
  model.script = steps(
    `\`\`\`js\n${code}\n\`\`\`\n\n${'- A point\n'.repeat(1600)}\n|x|y|\n|-|-|\n${rows}`,
  )
  const page = await visit({}, { permissions: ['clipboard-read', 'clipboard-write'] })
  await say(page, 'Hello')
  await page.locator('tbody tr').nth(499).waitFor()
  await drawn(page)
  const counts = ['ul', 'li', 'table'].map((tag) => page.locator(`.bc-markdown ${tag}`).count())
  expect(await Promise.all(counts)).toEqual([1, 1600, 1])
  expect(await page.locator('pre').textContent()).toBe(code)
  await expect.poll(() => page.locator('[data-kind=keyword]').count()).toBe(900)
  await button(page.locator('.bc-code'), 'Copy').click()
  await expect.poll(() => page.evaluate('navigator.clipboard.readText()')).toBe(code)
})
