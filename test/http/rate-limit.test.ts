import { expect, test } from 'vitest'
import { readProblem, ROUTES, startStack } from '../support/index.ts'
import { SECRET, signedIn } from './tokens.ts'

/**
 * Posts until it is refused. The runs are malformed, which counts the same and costs less.
 * The binding's window follows the clock, so a caller who meets its end needs a second try.
 */
async function exhaust(stack, headersOf) {
  for (let passed = 0; passed <= 120; passed++) {
    const headers = await headersOf(passed)
    const reply = await stack.post({ route: ROUTES[passed % 2], headers, runId: null })
    const { code } = await readProblem(reply)
    if (reply.status !== 422) return { passed, code, retryAfter: reply.headers.get('retry-after') }
  }
}

test.each([
  {
    by: 'user, whatever the address or tenant',
    AUTH: { secret: SECRET, pin: { tenant: 'org' } },
    caller: async (n) => ({ ...(await signedIn({ org: n })), 'cf-connecting-ip': `192.0.2.${n}` }),
    other: () => signedIn({ sub: 'user-2', org: 1 }),
  },
  {
    by: 'address, whatever the client key',
    AUTH: 'none',
    caller: (n) => ({ 'cf-connecting-ip': '192.0.2.1', 'x-client-key': `${n}`.padEnd(22, 'k') }),
    other: () => ({ 'cf-connecting-ip': '192.0.2.2' }),
  },
  {
    by: 'IPv6 /64, however it is written',
    AUTH: 'none',
    caller: (n) => ({ 'cf-connecting-ip': n % 2 ? `2001:db8::${n}` : `2001:0DB8:0:0:${n}:1:2:3` }),
    other: () => ({ 'cf-connecting-ip': '2001:db8:0:1::1' }),
  },
])('runs are limited by $by', async ({ AUTH, caller, other }) => {
  const stack = await startStack({ rateLimit: true, vars: { AUTH } })
  const { passed, ...refusal } = await exhaust(stack, caller)
  expect(passed).toBeGreaterThanOrEqual(60)
  expect(refusal).toEqual({ code: 'rate_limited', retryAfter: '60' })

  const headers = await caller(0)
  expect((await stack.request('/threads', { headers })).status).toBe(200)
  expect(await (await stack.request('/status', { headers })).json()).toMatchObject({
    rateLimit: true,
  })
  expect(stack.upstreamRequests()).toEqual([])
  expect((await stack.run({ headers: await other() })).ending).toBe('success')
})

test('status checks are limited too, and use up no runs', async () => {
  const stack = await startStack({ rateLimit: true })
  const check = async () => (await stack.request('/status', { method: 'HEAD' })).status
  let passed = 0
  while (passed <= 120 && (await check()) === 200) passed++
  expect(passed).toBeGreaterThanOrEqual(60)
  expect(passed).toBeLessThanOrEqual(120)
  expect((await stack.run()).ending).toBe('success')
})

test('reads of threads are limited, and use up neither runs, media nor Stop', async () => {
  const stack = await startStack({ rateLimit: true })
  const paths = ['/threads', '/threads/t', '/threads/t/events']
  const status = async (path, method = 'HEAD') => (await stack.request(path, { method })).status
  let passed = 0
  while (passed <= 240 && (await status(paths[passed % 3])) !== 429) passed++
  expect(passed).toBeGreaterThanOrEqual(120)
  expect(passed).toBeLessThanOrEqual(240)
  await stack.run({ route: 'threads', threadId: 't' })
  expect(await status('/threads/t/media/m')).toBe(404)
  expect(await status('/threads/t/stop', 'POST')).toBe(204)
})
