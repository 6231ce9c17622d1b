import { join } from 'node:path'
import { convertV4MiniflareOptions, Miniflare } from 'miniflare'
import { bundleWorker, ROOT } from '../scripts/bundle-worker.ts'
import type { LocalServer } from '../scripts/serve.ts'

/** Starts worker/notes.ts on loopback. Its MCP endpoint is `/mcp`. */
export async function startNotesServer(): Promise<LocalServer> {
  const contents = await bundleWorker(join(ROOT, 'examples/worker/notes.ts'))
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({
      modulesRoot: ROOT,
      modules: [{ type: 'ESModule', path: join(ROOT, 'notes.js'), contents }],
      compatibilityDate: '2026-12-01',
      kvNamespaces: ['OAUTH_KV'],
      // Its only line is a note that it takes no client ID metadata documents.
      handleStructuredLogs: () => {},
      cf: false,
      host: '127.0.0.1',
      port: 0,
    }),
  )
  return { url: (await miniflare.ready).origin, close: () => miniflare.dispose() }
}
