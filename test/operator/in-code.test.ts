import { expect, test } from 'vitest'
import { createClient, ROUTES, startStack } from '../support/index.ts'
import { listedIds, threadOf } from '../thread/threads.ts'
import { adminOf } from './operator.ts'

const stack = await startStack({ entry: new URL('in-code.worker.ts', import.meta.url) })
const as = (user) => createClient(stack.url, { 'x-user': user })

test.each(ROUTES)('a function gives each tenant its own budget on /%s', async (route) => {
  expect((await as('ann@unpaid').refusal({ route })).code).toBe('budget_exceeded')
  for (const user of ['ann@paying', 'cy'])
    expect((await as(user).run({ route })).ending).toBe('success')
})

test('with authenticate, only a user who has data in a tenant needs it named', async () => {
  const admin = adminOf(stack)
  for (const user of ['bob@paying', 'dee']) await threadOf(as(user)).run()
  expect([await admin.erase({ user: 'bob' }), await admin.erase({ user: 'dee' })]).toEqual([
    422, 204,
  ])
  expect([(await listedIds(as('bob@paying'))).length, await listedIds(as('dee'))]).toEqual([1, []])
})
