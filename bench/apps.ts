// Measures what MCP Apps cost a chat.
import { setTimeout as sleep } from 'node:timers/promises'
import { gzipSync } from 'node:zlib'
import { resources, tools } from '../test/apps/view.ts'
import { startMcpServer } from '../test/support/mcp.ts'
import { startModel, steps } from '../test/support/model.ts'
import { startSite } from './site.ts'

const VIEWS = 50
const HTML_DELAY_MS = 2000

const model = await startModel()
const crm = await startMcpServer({
  tools,
  resources,
  fault: ({ body }) => body?.method === 'resources/read' && sleep(HTML_DELAY_MS),
})
const site = await startSite(model.url, { MCP_SERVERS: { crm: { url: crm.url, apps: true } } })

try {
  const page = await site.browser.newPage()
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
  await Promise.all([site, model, crm].map((part) => part.close()))
}
