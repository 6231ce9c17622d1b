// Measures what MCP Apps cost a chat: `node bench/apps.ts`.
import { setTimeout as sleep } from 'node:timers/promises'
import { gzipSync } from 'node:zlib'
import { buildWidgetIfStale } from '../scripts/bundle-worker.ts'
import { startWorker } from '../scripts/local-worker.ts'
import { serve } from '../scripts/serve.ts'
import { resources, tools } from '../test/apps/view.ts'
import { launchBrowser } from '../test/support/browser.ts'
import { startMcpServer } from '../test/support/mcp.ts'
import { startModel, steps } from '../test/support/model.ts'

const VIEWS = 50
const HTML_DELAY_MS = 2000

buildWidgetIfStale()
const model = await startModel()
const crm = await startMcpServer({
  tools,
  resources,
  fault: ({ body }) => body?.method === 'resources/read' && sleep(HTML_DELAY_MS),
})
const vars = {
  AUTH: 'none',
  ALLOWED_ORIGINS: '*',
  MODEL: 'scripted',
  MODEL_BASE_URL: model.url,
  MCP_SERVERS: { crm: { url: crm.url, apps: true } },
}
const worker = await startWorker({ vars, rateLimit: false, onLog() {} })
const site = await serve((_, response) => {
  response.setHeader('content-type', 'text/html; charset=utf-8')
  response.end(`<!doctype html><script src="${worker.url}/widget.js"></script>
    <backchannel-chat id="chat"></backchannel-chat>`)
})
const browser = await launchBrowser()

try {
  const page = await browser.newPage()
  let appBytes = 0
  page.on('response', async (response) => {
    if (!/\/widget\/(app|bridge)/i.test(response.url())) return
    const { length } = gzipSync(await response.body())
    appBytes += length
  })
  await page.goto(site.url)

  async function turn(tool: string, count = 1): Promise<string> {
    model.script = steps(Array(count).fill({ call: `crm__${tool}` }), 'Done.')
    const startedAt = performance.now()
    await page.evaluate(`chat.send('Go')`)
    return `${(performance.now() - startedAt).toFixed(0)} ms`
  }
  const loaded = () => `${(appBytes / 1024).toFixed(1)} KiB of app code, gzipped`

  await turn('model_only')
  console.log(`A turn with no app: ${await turn('model_only')}; ${loaded()}`)
  console.log(`A turn whose view's HTML takes ${HTML_DELAY_MS} ms: ${await turn('chart')}`)
  await turn('chart', VIEWS - 1)
  await page.locator('.bc-app').last().locator('[data-ready=true]').waitFor()
  await sleep(1000)
  const running = await page.locator('iframe').count()
  console.log(
    `${VIEWS} views: ${running} running, ${crm.reads.length} read of the HTML; ${loaded()}`,
  )
} finally {
  await Promise.all([browser, site, worker, model, crm].map((part) => part.close()))
}
