import { expect } from 'vitest'
import { SECRET, signedIn } from '../http/tokens.ts'
import { createClient, startStack } from '../support/index.ts'

export const ADMIN_KEY = 'an-admin-key-that-is-long-enough'
export const AUTH = { secret: SECRET, pin: { tenant: 'org', record: 'record' }, tenant: 'tenant' }

/** A piece of a model's reply that reports this many tokens, ten of them output. */
export const tokens = (total: number, cached = 0) => ({
  usage: {
    prompt_tokens: total - 10,
    completion_tokens: 10,
    prompt_tokens_details: { cached_tokens: cached },
  },
})

export function adminOf({ url }) {
  const { request } = createClient(url, { authorization: `Bearer ${ADMIN_KEY}` })
  const path = (route, query) => `/admin/${route}?${new URLSearchParams(query)}`
  return {
    request,
    usage: async (query) => (await (await request(path('usage', query))).json()).days,
    async exported(query) {
      const reply = await request(path('export', query))
      const text = await reply.text()
      expect(reply.status, text.slice(0, 300)).toBe(200)
      return text.match(/.*\n/g)?.map((line) => JSON.parse(line)) ?? []
    },
    erase: async (query) => (await request(path('data', query), { method: 'DELETE' })).status,
  }
}

/** A stack with tenants, an admin key, and every hook. */
export async function startBusiness({ vars = {}, ...options } = {}) {
  const stack = await startStack({
    entry: new URL('hooks.worker.ts', import.meta.url),
    servers: { crm: { tools: { find: {}, save: { annotations: {} } } } },
    ...options,
    vars: { AUTH, ADMIN_KEY, ...vars },
  })
  return Object.assign(stack, {
    admin: adminOf(stack),
    signIn: async (org, sub, record = 1) =>
      createClient(stack.url, await signedIn({ org, sub, record })),
    /** What a hook has been told so far. */
    told: (hook) =>
      stack.logs
        .filter((line) => line.startsWith(`{"hook":"${hook}"`))
        .map((line) => JSON.parse(line)),
  })
}
