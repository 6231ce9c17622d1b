import type { IncomingMessage, ServerResponse } from 'node:http'
import { extname, join } from 'node:path'
import { localhostHostValidation } from '@modelcontextprotocol/node'
import vue from '@vitejs/plugin-vue'
import { build } from 'vite'
import type { Rolldown } from 'vite'

const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
}

/** Builds the page in memory, and serves it beside JSON routes such as `GET /api/config`. */
export async function createPageServer(
  routes: Record<string, (query: URLSearchParams) => unknown>,
) {
  const { output } = (await build({
    root: join(import.meta.dirname, 'page'),
    configFile: false,
    plugins: [vue()],
    logLevel: 'error',
    build: { write: false },
  })) as Rolldown.RolldownOutput
  // Keeps other sites from reading the chats through a name that they point at loopback.
  const isLocalHost = localhostHostValidation()

  return async (request: IncomingMessage, response: ServerResponse) => {
    if (!isLocalHost(request, response)) return
    const [path = '/', query] = (request.url ?? '/').split('?')
    const route = routes[`${request.method} ${path}`]
    const file = output.find(({ fileName }) => fileName === (path.slice(1) || 'index.html'))
    response.setHeader('cache-control', 'no-store')
    if (route) {
      response
        .setHeader('content-type', 'application/json')
        .end(JSON.stringify(await route(new URLSearchParams(query))))
    } else if (file) {
      const type = TYPES[extname(file.fileName)] ?? 'application/octet-stream'
      response.setHeader('content-type', type).end(file.type === 'chunk' ? file.code : file.source)
    } else {
      response.writeHead(404).end()
    }
  }
}
