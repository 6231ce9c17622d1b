// Measures the widget's scripts, and the main thread while long answers arrive in a long chat.
import { gzipSync } from 'node:zlib'
import type { Page } from 'playwright-core'
import { createClient } from '../test/support/client.ts'
import { startModel } from '../test/support/model.ts'
import { startSite } from './site.ts'

const MESSAGES = 500
const ANSWER_CHARS = 20_000
const SECTION = `## A heading

A paragraph with **bold**, _emphasis_, \`code\` and a [link](https://example.com), long enough to wrap, with \\(a^2 + b^2\\).

$$
\\sum_{k=1}^{n} \\frac{x_k}{\\sqrt{1 + r}}
$$

- A first point
- A second point

| Name | Value |
| ---- | ----: |
| One  |     1 |

\`\`\`ts
const answer = 42
\`\`\`

`

const fill = (text: string, length = ANSWER_CHARS) => text.repeat(Math.ceil(length / text.length))
const inPieces = (answer: string) =>
  (answer.match(/[^]{1,20}/g) ?? []).flatMap((text) => [text, { wait: 5 }])

const HUGE_BLOCKS: Record<string, (length: number) => string> = {
  list: (length) => fill('- **A** point\n', length),
  table: (length) =>
    `| a | b | c | d |\n|-|-|-|-|\n${fill('| One | **two** | 3.5 | four |\n', length)}`,
  'block of code': (length) =>
    `\`\`\`ts\n${fill('const a = f(1, "two") // three\n', length)}\`\`\``,
  paragraph: (length) => fill('Some **bold** words, and `code`. ', length),
  'paragraph of math': (length) => fill('So \\(x_1^2 + \\frac{a}{b}\\) holds. ', length),
}

const model = await startModel(() => SECTION)
const site = await startSite(model.url)

try {
  const page = await site.browser.newPage()
  page.on('response', async (response) => {
    const path = new URL(response.url()).pathname
    if (!path.startsWith('/widget')) return
    console.log(
      `${path}: ${(gzipSync(await response.body()).length / 1024).toFixed(1)} KiB gzipped`,
    )
  })
  await page.goto(site.url)
  await fillThread(page)
  await measure(`Opening a chat of ${MESSAGES} messages`, async () => {
    await page.evaluate(`chat.initialize({ threadId: 'long' })`)
    await page.waitForFunction(
      `chat.shadowRoot.querySelectorAll('.bc-user').length === ${MESSAGES / 2}`,
    )
    await drawn(page)
  })

  await page.evaluate(`changes = 0
    observer = new MutationObserver((records) => (changes += records.length))
    for (const message of chat.shadowRoot.querySelectorAll('.bc-user, .bc-assistant'))
      observer.observe(message, { subtree: true, childList: true, characterData: true, attributes: true })`)
  const mixed = fill(SECTION)
  await measureAnswer(page, 'code, math and tables, streamed', mixed, inPieces(mixed))
  await measureAnswer(page, 'code, math and tables, at once', mixed)
  for (const [name, make] of Object.entries(HUGE_BLOCKS))
    await measureAnswer(page, `one ${name}, at once`, make(ANSWER_CHARS))
  const table = HUGE_BLOCKS.table!(ANSWER_CHARS)
  await measureAnswer(page, 'one table, streamed', table, inPieces(table))
  console.log(`DOM changes in finished messages: ${await page.evaluate('changes')}`)

  // The total time should be about ten times as long, and the longest task no longer.
  for (const [name, make] of Object.entries(HUGE_BLOCKS)) {
    for (const length of [ANSWER_CHARS, 10 * ANSWER_CHARS]) {
      await page.evaluate('chat.initialize({ threadId: undefined }); chat.newChat()')
      await measureAnswer(page, `one ${name}, in a new chat`, make(length))
    }
  }
} finally {
  await Promise.all([site, model].map((part) => part.close()))
}

function drawn(page: Page) {
  return page.waitForFunction(`!chat.shadowRoot.querySelector('[aria-busy=true]')`, null, {
    polling: 200,
    timeout: 120_000,
  })
}

async function measureAnswer(
  page: Page,
  title: string,
  answer: string,
  reply: string | ReturnType<typeof inPieces> = answer,
) {
  model.script = () => reply
  await measure(`${answer.length} characters, ${title}`, async () => {
    await page.evaluate(`chat.send('Go on')`)
    await drawn(page)
    // The last frame is still to be painted.
    await page.waitForTimeout(200)
  })
  if ((await page.evaluate('chat.service.messages.value.at(-1).content')) !== answer)
    throw new Error('The answer did not arrive whole.')
}

/** Stores the chat through the Worker, as the owner of the page's client key. */
async function fillThread(page: Page) {
  await page.evaluate('chat.service.listChats()')
  const key = await page.evaluate<string>('Object.values(localStorage)[0]')
  const client = createClient(site.workerUrl, { 'x-client-key': key })
  for (let turn = 0; turn < MESSAGES / 2; turn++) {
    await (await client.post({ route: 'threads', threadId: 'long' })).text()
  }
}

interface TraceEvent {
  name: string
  pid: number
  tid: number
  /** Microseconds by the clock, and on the CPU. */
  dur?: number
  tdur?: number
  args?: { name?: string }
}

async function measure(title: string, action: () => Promise<unknown>) {
  await site.browser.startTracing(undefined, { categories: ['toplevel'] })
  await action()
  const events: TraceEvent[] = JSON.parse(String(await site.browser.stopTracing())).traceEvents
  const mainThreads = events.filter(({ args }) => args?.name === 'CrRendererMain')
  const tasks = events.filter(
    ({ name, pid, tid }) =>
      name.endsWith('RunTask') && mainThreads.some((main) => main.pid === pid && main.tid === tid),
  )
  if (tasks.length === 0) throw new Error('The trace holds no task.')
  const longest = (clock: 'dur' | 'tdur') =>
    (tasks.reduce((most, task) => Math.max(most, task[clock] ?? 0), 0) / 1000).toFixed(1)
  const over = tasks.filter(({ dur = 0 }) => dur > 50_000).length
  const cpu = tasks.reduce((sum, { tdur = 0 }) => sum + tdur, 0) / 1000
  console.log(
    `${title}: ${cpu.toFixed(0)} ms of CPU; longest task ${longest('dur')} ms (${longest('tdur')} ms of CPU); ${over} of ${tasks.length} over 50 ms`,
  )
}
