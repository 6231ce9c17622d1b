// Backchannel with a local tool, and with a route that fills the tables of lists and of usage.
// Filling them by runs would take minutes, and days.
import { configFor } from '../../../src/config/config.ts'
import { createApp } from '../../../src/index.ts'
import { callAccount, scopeOf } from '../../../src/storage/accounts.ts'
import { callObject } from '../../../src/storage/bindings.ts'
import type { Seed } from './seed.ts'

const app = createApp({
  authenticate: (request) => ({ id: request.headers.get('x-user') ?? 'ann' }),
  tools: {
    rows: {
      description: 'Lists rows.',
      inputSchema: { type: 'object', properties: { count: { type: 'integer' } } },
      readOnly: true,
      execute: ({ count = 1 }) =>
        Array.from({ length: Number(count) }, (_, id) => ({ id, name: `Row ${id}`, open: true })),
    },
  },
})

async function seed(given: Seed, env: Record<string, unknown>) {
  const config = configFor({}, env)
  if ('titles' in given) {
    return callObject(config, 'THREAD_LISTS', given, (list) =>
      Promise.all(given.titles.map((title, index) => list.touch(`t${index}`, title, Date.now()))),
    )
  }
  const scope = await scopeOf(given.tenant, undefined)
  const counts = { runs: 1, inputTokens: 900, cachedInputTokens: 0, outputTokens: 100 }
  const common = { ...counts, id: 'seed', model: 'scripted', tenantKey: scope.tenantKey! }
  return callAccount(config, scope, (account) =>
    Promise.all(given.users.map((user) => account.addUsage({ ...common, day: given.day, user }))),
  )
}

export default {
  async fetch(request: Request, env: Record<string, unknown>, ctx: ExecutionContext) {
    if (!request.url.endsWith('/seed')) return app.fetch(request, env, ctx)
    await seed(await request.json(), env)
    return new Response(null, { status: 204 })
  },
}
export const { Thread, ThreadList, Pauses } = app
