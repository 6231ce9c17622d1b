import { extractWWWAuthenticateParams } from '@modelcontextprotocol/client'
import { createApp } from '../../src/index.ts'
import { cache } from '../../src/tools/mcp/cache.ts'
import { HttpError } from '../../src/tools/mcp/errors.ts'
import { RIG_OPTIONS } from './rig-options.ts'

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
  ...RIG_OPTIONS,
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
