import { expect, test } from 'vitest'
import { steps } from '../support/index.ts'
import { bytesIn, storageFolder } from '../thread/storage.ts'
import { approve, listedIds, threadOf } from '../thread/threads.ts'
import { startBusiness, tokens } from './operator.ts'

test("a tenant's life: chats, approvals, a spent budget, usage, export and erasure", async () => {
  const persist = storageFolder()
  const stack = await startBusiness({ persist, vars: { BUDGETS: { tenantTokensPerDay: 600 } } })
  const { admin, model } = stack
  const [ann, annElsewhere, bob, otherAnn] = await Promise.all([
    stack.signIn('north-tenant', 'ann'),
    stack.signIn('north-tenant', 'ann', 2),
    stack.signIn('north-tenant', 'bob'),
    stack.signIn('south-tenant', 'ann'),
  ])
  model.script = (request) =>
    steps(
      [{ call: 'crm__save', args: { note: request.prompt } }, tokens(100, 30)],
      [`Done: ${request.prompt}`, tokens(100)],
    )(request)

  const threads = [threadOf(ann, 'a'), threadOf(bob, 'b'), threadOf(annElsewhere, 'c')]
  const approved = await threads[0].run({ prompt: 'north-text one' })
  await threads[0].run({ messages: [], resume: approve(approved.interrupts[0]) })
  const declined = await threads[1].run({ prompt: 'north-text two' })
  const resume = [{ interruptId: declined.interrupts[0].id, status: 'cancelled' }]
  await threads[1].run({ messages: [], resume })
  await threads[2].run({ prompt: 'north-text three' })
  const onAgent = await bob.run({ threadId: 'd', prompt: 'north-text four' })

  expect(await threads[0].refusal()).toMatchObject({ status: 429, code: 'budget_exceeded' })
  const south = threadOf(otherAnn, 'a')
  const southPause = await south.run({ prompt: 'south-text' })

  const day = new Date().toISOString().slice(0, 10)
  const row = {
    day,
    model: 'scripted',
    runs: 3,
    inputTokens: 270,
    cachedInputTokens: 60,
    outputTokens: 30,
  }
  const usage = [
    { ...row, user: 'ann' },
    { ...row, user: 'bob' },
  ]
  expect(await admin.usage({ tenant: 'north-tenant' })).toEqual(usage)
  await expect.poll(() => stack.told('onRunEnd')).toHaveLength(7)
  expect(stack.told('onRunEnd').reduce((sum, { usage }) => sum + usage.totalTokens, 0)).toBe(700)
  expect(stack.told('onToolCall')).toMatchObject([
    {
      user: 'ann',
      decision: 'approved',
      outcome: 'success',
      call: { args: { note: 'north-text one' } },
    },
    { user: 'bob', decision: 'declined', outcome: 'declined' },
  ])
  expect(stack.servers.crm.calls).toHaveLength(1)

  const lines = (await admin.exported({ tenant: 'north-tenant' })).toSorted((a, b) =>
    a.id.localeCompare(b.id),
  )
  const stored = await Promise.all(threads.map((thread) => thread.stored()))
  expect(JSON.stringify(stored)).toContain('"scope"')
  const withoutScope = JSON.parse(
    JSON.stringify(stored, (key, value) => (key === 'scope' ? undefined : value)),
  )
  expect(lines).toEqual([
    { user: 'ann', id: 'a', title: 'north-text one', messages: withoutScope[0] },
    { user: 'bob', id: 'b', title: 'north-text two', messages: withoutScope[1] },
    { user: 'ann', id: 'c', title: 'north-text three', messages: withoutScope[2] },
  ])

  const marks = () => new Set(bytesIn(persist).match(/(north|south)-(text|tenant)/g))
  expect(marks()).toEqual(new Set(['north-text', 'south-text']))
  for (let again = 0; again < 2; again++)
    expect(await admin.erase({ tenant: 'north-tenant' })).toBe(204)
  await expect.poll(marks).toEqual(new Set(['south-text']))
  expect(await admin.exported({ tenant: 'north-tenant' })).toEqual([])
  expect(await listedIds(ann)).toEqual([])
  expect(await admin.usage({ tenant: 'north-tenant' })).toEqual(usage)

  await stack.restart({ vars: { BUDGETS: undefined } })
  const late = await bob.refusal({ threadId: 'd', resume: approve(onAgent.interrupts[0]) })
  expect(late.code).toBe('unknown_interrupt')
  expect(
    (await south.run({ messages: [], resume: approve(southPause.interrupts[0]) })).ending,
  ).toBe('success')
  expect(await admin.exported({ user: 'ann' })).toMatchObject([{ title: 'south-text' }])
})
