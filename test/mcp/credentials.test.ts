import { SignJWT } from 'jose'
import { describe, expect, test } from 'vitest'
import { MCP_KINDS, ROUTES, startStack, steps } from '../support/index.ts'
import { newServer } from './rig.ts'

const secret = 'a-signing-secret-of-more-than-32-bytes'
const tokenOf = (sub) =>
  new SignJWT({ sub })
    .setProtectedHeader({ alg: 'HS256' })
    .setExpirationTime('1h')
    .sign(Buffer.from(secret))
async function newUser() {
  return { authorization: `Bearer ${await tokenOf(crypto.randomUUID())}` }
}
const sent = ({ requests }, header) => [...new Set(requests.map(({ headers }) => headers[header]))]

describe.each(MCP_KINDS)('%s servers', async (kind) => {
  const [behind, elsewhere] = await Promise.all([newServer({ kind }), newServer({ kind })])
  const keyed = { headers: { 'X-Api-Key': 'key ${CRM_KEY}' }, toolsTtlSeconds: 600 }
  const stack = await startStack({
    servers: {
      keyed: { kind, settings: keyed },
      user: {
        kind,
        cacheHint: { ttlMs: 600_000, cacheScope: 'private' },
        settings: { auth: 'user' },
      },
      plain: { kind },
      bound: { kind, settings: { binding: 'BEHIND' } },
    },
    serviceBindings: { BEHIND: { external: { address: new URL(behind.url).host, http: {} } } },
    vars: { AUTH: { secret }, CRM_KEY: 'crm-secret' },
  })
  const { servers, model } = stack
  const call = (...names) =>
    (model.script = steps(names.map((name) => ({ call: `${name}__lookup` }))))

  describe.each(ROUTES)('through /%s', (route) => {
    test('each gets its own credential only, and a binding stands in for the network', async () => {
      const headers = await newUser()
      call('keyed', 'user', 'plain', 'bound')
      const threadId = crypto.randomUUID()
      const run = await stack.run({ route, threadId, headers: { ...headers, cookie: 'c=1' } })
      expect(run.results.map(({ content }) => content)).toEqual(['ok', 'ok', 'ok', 'ok'])

      await stack.request(`/threads/${threadId}`, { method: 'DELETE', headers })
      const all = [servers.keyed, servers.user, servers.plain, behind]
      await expect.poll(() => all.filter(({ sessions }) => sessions.size)).toEqual([])
      const seen = (header) => all.flatMap((server) => sent(server, header))
      expect(seen('x-api-key')).toEqual(['key crm-secret', undefined, undefined, undefined])
      expect(seen('authorization')).toEqual([
        undefined,
        headers.authorization,
        undefined,
        undefined,
      ])
      expect(seen('cookie')).toEqual([undefined, undefined, undefined, undefined])
      expect(servers.bound.requests).toEqual([])
      const shown = JSON.stringify([run, model.requests, stack.logs])
      for (const credential of ['crm-secret', headers.authorization])
        expect(shown).not.toContain(credential)
    })

    test('a redirect is followed within the origin, and never out of it', async () => {
      const redirect =
        (status, location) =>
        ({ path, body }, response) =>
          path === '/mcp' &&
          body?.method === 'tools/call' &&
          Boolean(response.writeHead(status, { location }).end())
      const headers = await newUser()
      call('keyed', 'user')
      const outcomes = []
      for (const fault of [
        redirect(307, elsewhere.url),
        redirect(302, elsewhere.url),
        redirect(308, '/mcp/'),
      ]) {
        servers.keyed.fault = servers.user.fault = fault
        const { results } = await stack.run({ route, headers })
        outcomes.push(...results.map(({ metadata, content }) => metadata?.error ?? content))
      }
      expect(outcomes).toEqual([...Array(4).fill('server_error'), 'ok', 'ok'])
      expect(elsewhere.requests).toEqual([])
      expect(sent(servers.keyed, 'x-api-key')).toEqual(['key crm-secret'])
    })

    test("one user's refusal and another's tools stay their own", async () => {
      const [banned, admin, guest] = await Promise.all([newUser(), newUser(), newUser()])
      servers.user.fault = ({ headers }, response) => {
        servers.user.tools =
          headers.authorization === admin.authorization ? { erase: {} } : { view: {} }
        return (
          headers.authorization === banned.authorization && Boolean(response.writeHead(401).end())
        )
      }
      const seenBy = async (headers) => {
        const { notices } = await stack.run({ route, headers })
        const tools = model.requests.at(-1).toolNames.filter((name) => name.startsWith('user__'))
        return [...tools, ...notices('server_unavailable').map(({ reason }) => reason)]
      }
      for (let round = 0; round < 2; round++) {
        expect(await seenBy(banned)).toEqual(['unauthorized'])
        expect(await seenBy(admin)).toEqual(['user__erase'])
        expect(await seenBy(guest)).toEqual(['user__view'])
      }
      expect(servers.user.received('tools/list')).toHaveLength(2)
    })
  })
})
