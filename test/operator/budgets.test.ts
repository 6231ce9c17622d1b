import { randomUUID } from 'node:crypto'
import { describe, expect, test } from 'vitest'
import {
  readEvents,
  readProblem,
  ROUTES,
  startStack,
  steps,
  userMessage,
} from '../support/index.ts'
import { approve, threadOf } from '../thread/threads.ts'
import { startBusiness, tokens } from './operator.ts'

const DAY_MS = 86_400_000
const find = { call: 'crm__find' }

describe('with budgets', async () => {
  const stack = await startBusiness({
    vars: { BUDGETS: { userTokensPerDay: 250, tenantTokensPerDay: '1000' } },
  })
  const { admin, model } = stack
  const spent = async (query) =>
    (await admin.usage(query)).reduce((sum, day) => sum + day.inputTokens + day.outputTokens, 0)

  test.each(ROUTES)(
    'a run on /%s ends between steps, and the next is refused until tomorrow',
    async (route) => {
      const tenant = randomUUID()
      const ann = await stack.signIn(tenant, 'ann')
      model.script = () => [find, tokens(100)]
      const { last, results } = await ann.run({ route })
      const tomorrow = new Date(Date.now() + DAY_MS).toISOString().slice(0, 10)
      expect(last).toMatchObject({
        code: 'budget_exceeded',
        message: expect.stringContaining(tomorrow),
      })
      expect([results.length, await spent({ tenant })]).toEqual([3, 300])

      const reply = await ann.post({ route, threadId: 'refused' })
      expect(await readProblem(reply)).toMatchObject({ status: 429, code: 'budget_exceeded' })
      const returnsAt = Date.now() + reply.headers.get('retry-after') * 1000
      expect(Math.abs(returnsAt - Date.parse(tomorrow))).toBeLessThan(5000)
      expect((await threadOf(ann, 'refused').problem()).status).toBe(404)
      expect(model.requests).toHaveLength(3)

      model.script = () => ['Hi', tokens(20)]
      for (const other of [
        await stack.signIn(tenant, 'bob'),
        await stack.signIn(randomUUID(), 'ann'),
      ])
        expect((await other.run({ route })).ending).toBe('success')
    },
  )

  test('a spent budget leaves a pause open and a run to be joined, and returns the next day', async () => {
    const tenant = randomUUID()
    const thread = threadOf(await stack.signIn(tenant, 'ann'))
    // The last minute of yesterday, so that the pause and the token outlast the day.
    await stack.request(`/clock?ahead=${-(Date.now() % DAY_MS) - 60_000}`)
    model.script = steps([{ call: 'crm__save' }, tokens(250)], ['Saved', tokens(20)])
    const input = { runId: 'r', messages: [userMessage('Save')] }
    const { interrupts } = await thread.run(input)
    const answer = { messages: [], resume: approve(interrupts[0]) }
    expect((await thread.refusal(answer)).code).toBe('budget_exceeded')
    expect((await thread.run(input)).interrupts).toEqual(interrupts)

    await stack.request(`/clock?ahead=${-(Date.now() % DAY_MS) + 60_000}`)
    expect((await thread.run(answer)).ending).toBe('success')
    await stack.request('/clock?ahead=0')
    const [yesterday, today] = await admin.usage({ tenant })
    expect(await admin.usage({ tenant, to: yesterday.day })).toEqual([yesterday])
    expect(await admin.usage({ tenant, user: 'ann', from: today.day })).toEqual([today])
    expect(await admin.usage({ tenant, user: 'bob' })).toEqual([])
  })

  test('50 runs at once overshoot by at most a step each, and are counted exactly', async () => {
    const tenant = randomUUID()
    model.script = () => [find, tokens(20)]
    const users = await Promise.all(
      Array.from({ length: 50 }, (_, n) => stack.signIn(tenant, `user ${n}`)),
    )
    const endings = users.map(async (user, n) => {
      const reply = await user.post({ route: ROUTES[n % 2] })
      return reply.ok
        ? (await (await readEvents(reply)).finish()).ending
        : (await readProblem(reply)).code
    })
    expect(new Set(await Promise.all(endings))).toEqual(new Set(['budget_exceeded']))
    const total = await spent({ tenant })
    expect(total).toBe(model.requests.length * 20)
    expect(total).toBeGreaterThanOrEqual(1000)
    expect(total).toBeLessThanOrEqual(1000 + 50 * 20)
  })
})

test('with AUTH=none a budget is for an address, and one for tenants is refused', async () => {
  const stack = await startStack({
    script: () => ['Hi', tokens(20)],
    vars: { BUDGETS: '{ "userTokensPerDay": 20 }' },
  })
  const from = (address) => ({
    headers: { 'cf-connecting-ip': address, 'x-client-key': randomUUID() },
  })
  await stack.run(from('192.0.2.1'))
  expect((await stack.refusal({ route: 'threads', ...from('192.0.2.1') })).status).toBe(429)
  expect((await stack.run(from('192.0.2.2'))).ending).toBe('success')

  for (const [BUDGETS, detail] of [
    [{ tenantTokensPerDay: 1 }, /needs AUTH.tenant/],
    [{ userTokens: 1 }, /^BUDGETS .*userTokensPerDay/],
  ]) {
    await stack.restart({ vars: { BUDGETS } })
    expect(await stack.refusal()).toMatchObject({
      code: 'invalid_config',
      detail: expect.stringMatching(detail),
    })
  }
})
