// Measures /widget.js, and the main thread while a long answer streams into a long chat.
import { gzipSync } from 'node:zlib'
import type { Browser, Page } from 'playwright-core'
import { buildWidgetIfStale } from '../scripts/bundle-worker.ts'
import { startWorker } from '../scripts/local-worker.ts'
import { serve } from '../scripts/serve.ts'
import { launchBrowser } from '../test/support/browser.ts'
import { createClient } from '../test/support/client.ts'
import { startModel } from '../test/support/model.ts'

const MESSAGES = 500
const ANSWER_CHARS = 20_000
const SECTION = `## A heading

A paragraph with **bold**, _emphasis_, \`code\` and a [link](https://example.com), long enough to wrap.

- A first point
- A second point

| Name | Value |
| ---- | ----: |
| One  |     1 |

\`\`\`ts
const answer = 42
\`\`\`

`

buildWidgetIfStale()
const model = await startModel(() => SECTION)
const vars = { AUTH: 'none', ALLOWED_ORIGINS: '*', MODEL: 'scripted', MODEL_BASE_URL: model.url }
const worker = await startWorker({ vars, rateLimit: false, onLog() {} })
const site = await serve((_, response) => {
  response.setHeader('content-type', 'text/html; charset=utf-8')
  response.end(`<!doctype html><script src="${worker.url}/widget.js"></script>
    <backchannel-chat id="chat"></backchannel-chat>`)
})
const browser = await launchBrowser()

try {
  const script = await (await fetch(`${worker.url}/widget.js`)).text()
  console.log(`/widget.js: ${(gzipSync(script).length / 1024).toFixed(1)} KiB gzipped`)

  const page = await browser.newPage()
  await page.goto(site.url)
  await fillThread(page)
  await measure(browser, `Opening a chat of ${MESSAGES} messages`, async () => {
    await page.evaluate(`chat.initialize({ threadId: 'long' })`)
    await page.waitForFunction(
      `chat.shadowRoot.querySelectorAll('.bc-user').length === ${MESSAGES / 2}`,
    )
  })

  const answer = SECTION.repeat(ANSWER_CHARS / SECTION.length + 1).slice(0, ANSWER_CHARS)
  const paced = (answer.match(/[^]{1,20}/g) ?? []).flatMap((text) => [text, { wait: 5 }])
  await page.evaluate(`changes = 0
    observer = new MutationObserver((records) => (changes += records.length))
    for (const message of chat.shadowRoot.querySelectorAll('.bc-user, .bc-assistant'))
      observer.observe(message, { subtree: true, childList: true, characterData: true, attributes: true })`)
  for (const [pace, reply] of Object.entries({ 'in small pieces': paced, 'at once': answer })) {
    model.script = () => reply
    await measure(browser, `${ANSWER_CHARS} characters ${pace}`, async () => {
      await page.evaluate(`chat.send('Go on')`)
      // Drawing may go on after the last event.
      await page.waitForTimeout(1000)
    })
    if ((await page.evaluate('chat.service.messages.value.at(-1).content')) !== answer)
      throw new Error('The answer did not arrive whole.')
  }
  console.log(`DOM changes in finished messages: ${await page.evaluate('changes')}`)
} finally {
  await Promise.all([browser, site, worker, model].map((part) => part.close()))
}

/** Stores the chat through the Worker, as the owner of the page's client key. */
async function fillThread(page: Page) {
  await page.evaluate('chat.service.listChats()')
  const key = await page.evaluate<string>('Object.values(localStorage)[0]')
  const client = createClient(worker.url, { 'x-client-key': key })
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

async function measure(tracer: Browser, title: string, action: () => Promise<unknown>) {
  await tracer.startTracing(undefined, { categories: ['toplevel'] })
  await action()
  const events: TraceEvent[] = JSON.parse(String(await tracer.stopTracing())).traceEvents
  const mainThreads = events.filter(({ args }) => args?.name === 'CrRendererMain')
  const tasks = events.filter(
    ({ name, pid, tid }) =>
      name.endsWith('RunTask') && mainThreads.some((main) => main.pid === pid && main.tid === tid),
  )
  if (tasks.length === 0) throw new Error('The trace holds no task.')
  const longest = (clock: 'dur' | 'tdur') =>
    (tasks.reduce((most, task) => Math.max(most, task[clock] ?? 0), 0) / 1000).toFixed(1)
  const over = tasks.filter(({ dur = 0 }) => dur > 50_000).length
  console.log(
    `${title}: longest task ${longest('dur')} ms (${longest('tdur')} ms of CPU); ${over} of ${tasks.length} over 50 ms`,
  )
}
