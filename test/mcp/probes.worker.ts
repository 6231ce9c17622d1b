import { extractWWWAuthenticateParams } from '@modelcontextprotocol/client'
import { createApp, type AppOptions } from '../../src/index.ts'
import { cache } from '../../src/tools/mcp/cache.ts'
import { HttpError } from '../../src/tools/mcp/errors.ts'

// Cloudflare holds back a seventh fetch while six wait for their headers. Local workerd does not.
const { fetch } = globalThis
let waiting = 0
globalThis.fetch = async (input, init) => {
  while (waiting >= 6) await scheduler.wait(5, { signal: init?.signal ?? undefined })
  waiting++
  return fetch(input, init).finally(() => waiting--)
}

/** As `rig.worker.ts`, under Cloudflare's limit on fetches, and with `/cache` to look inside. */
const app = createApp({
  authenticate: ({ headers }) => ({
    id: 'tester',
    claims: { servers: JSON.parse(headers.get('x-servers') ?? '{}') },
  }),
  mcpServers: ({ user }) =>
    user?.claims?.servers as Extract<AppOptions['mcpServers'], Record<string, unknown>>,
  onError(error) {
    if (error instanceof HttpError)
      console.log(`challenge ${JSON.stringify(extractWWWAuthenticateParams(error.response))}`)
  },
})

export default {
  fetch(request, env, ctx) {
    if (new URL(request.url).pathname !== '/cache') return app.fetch(request, env, ctx)
    return Response.json({ entries: cache.size, chars: JSON.stringify([...cache]).length })
  },
} satisfies ExportedHandler<object>
export const { Thread, ThreadList, Pauses } = app
