import { buildWidgetIfStale } from '../scripts/bundle-worker.ts'
import { startWorker } from '../scripts/local-worker.ts'
import { serve } from '../scripts/serve.ts'
import { launchBrowser } from '../test/support/browser.ts'

/** Starts a Worker, a site that shows its element as `chat`, and Chromium. */
export async function startSite(modelUrl: string, settings: Record<string, unknown> = {}) {
  buildWidgetIfStale()
  const vars = { AUTH: 'none', ALLOWED_ORIGINS: '*', MODEL: 'scripted', MODEL_BASE_URL: modelUrl }
  const worker = await startWorker({ vars: { ...vars, ...settings }, rateLimit: false, onLog() {} })
  const site = await serve((_, response) => {
    response.setHeader('content-type', 'text/html; charset=utf-8')
    response.end(`<!doctype html><script src="${worker.url}/widget.js"></script>
      <backchannel-chat id="chat"></backchannel-chat>`)
  })
  const browser = await launchBrowser()
  return {
    url: site.url,
    workerUrl: worker.url,
    browser,
    close: () => Promise.all([browser, site, worker].map((part) => part.close())),
  }
}
