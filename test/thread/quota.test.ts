import { randomUUID } from 'node:crypto'
import { expect, test } from 'vitest'
import { createClient, startStack, steps } from '../support/index.ts'
import { approve, listedIds, threadOf } from './threads.ts'

const FULL = { status: 413, code: 'storage_full' }
const tools = { dump: { run: () => 'x'.repeat(1_100_000) }, save: { annotations: {} } }
const stack = await startStack({
  servers: { crm: { tools } },
  vars: { LIMITS: { storedBytes: 1_000_000 } },
})
const newOwner = () => createClient(stack.url, { 'x-client-key': randomUUID() })
const large = { prompt: 'x'.repeat(300_000) }

test("an owner's threads share storedBytes, and deleting one makes room", async () => {
  const owner = newOwner()
  const threads = [threadOf(owner), threadOf(owner), threadOf(owner)]
  for (const thread of threads) await thread.run(large)
  stack.reset()
  for (const thread of [threads[0], threadOf(owner)])
    expect(await thread.refusal(large)).toMatchObject(FULL)
  expect(stack.upstreamRequests()).toEqual([])
  expect(await listedIds(owner)).toHaveLength(3)
  expect(await threads[0].messages()).toHaveLength(2)

  expect((await threadOf(newOwner()).run(large)).ending).toBe('success')
  await threads[1].delete()
  expect((await threads[0].run(large)).ending).toBe('success')
})

test('requests that race do not all fit', async () => {
  const owner = newOwner()
  const replies = await Promise.all(Array.from({ length: 8 }, () => threadOf(owner).post(large)))
  await Promise.all(replies.map((reply) => reply.text()))
  expect(replies.map(({ status }) => status).toSorted()).toEqual([
    200,
    200,
    200,
    ...Array(5).fill(413),
  ])
})

test('tool results count, and a full owner can still finish a turn', async () => {
  const owner = newOwner()
  const thread = threadOf(owner)
  stack.model.script = steps({ call: 'crm__dump' }, { call: 'crm__save' })
  const { interrupts } = await thread.run()
  for (const one of [thread, threadOf(owner)]) expect(await one.refusal()).toMatchObject(FULL)
  expect((await thread.run({ messages: [], resume: approve(interrupts[0]) })).ending).toBe(
    'success',
  )
})
