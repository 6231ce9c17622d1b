import { cpSync, globSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { serialize } from 'node:v8'
import { expect, test } from 'vitest'
import { createClient, readProblem, startStack } from '../support/index.ts'
import { AUTH, authorization, keyHolder, metadata, tools } from './fixtures/scene.ts'
import { databaseFiles, readStorage, storageFolder } from './storage.ts'
import { approve, listedIds, listThreads, threadOf } from './threads.ts'

const FIXTURES = join(import.meta.dirname, 'fixtures')

function copyOf(version) {
  const persist = storageFolder()
  cpSync(join(FIXTURES, version), persist, { recursive: true })
  return { persist, ...JSON.parse(readFileSync(join(persist, 'expected.json'), 'utf8')) }
}

async function startOn(persist) {
  const stack = await startStack({ persist, servers: { crm: { tools } }, vars: { AUTH } })
  const owner = createClient(stack.url, { authorization })
  return { stack, owner, thread: threadOf(owner, 'chat/1') }
}

const agentAnswer = ([interrupt]) => ({
  threadId: 'a',
  metadata,
  resume: approve(interrupt),
  headers: keyHolder,
})

test.each(globSync('v*', { cwd: FIXTURES }))('data of %s opens, reads and runs', async (name) => {
  const { persist, events, ids, ...expected } = copyOf(name)
  const { stack, owner, thread } = await startOn(persist)
  const { messages } = expected.thread
  expect(await thread.messages()).toEqual(messages)
  expect(await listThreads(owner)).toEqual(expected.list)
  expect(await (await thread.follow(ids[0])).drain()).toEqual(events.slice(1))
  const { interrupts, last } = await thread.reload()
  expect(last).toEqual(events.at(-1))
  expect((await thread.run({ runId: 'first', messages: [messages[0]] })).messages).toEqual(messages)
  expect(stack.model.requests).toEqual([])

  const answered = await thread.run({ messages, metadata, resume: approve(interrupts[0]) })
  expect(answered.ending).toBe('success')
  expect(stack.model.requests[0].raw).toContain('Found: 会😀')
  expect(await thread.messages()).toEqual([...messages, ...answered.messages])
  expect((await thread.run()).ending).toBe('success')
  expect(await thread.delete()).toBe(204)
  expect(await listedIds(owner)).toEqual([])

  await stack.restart({ vars: { AUTH: 'none' } })
  expect((await stack.run(agentAnswer(expected.agentInterrupts))).ending).toBe('success')
  expect(stack.servers.crm.calls).toMatchObject(
    Array(2).fill({ name: 'save', arguments: { note: 'recorded' }, metadata }),
  )
})

test('data of a later version is refused clearly, and left untouched', async () => {
  const { persist, agentInterrupts } = copyOf('v1')
  for (const file of databaseFiles(persist)) {
    using db = new DatabaseSync(join(persist, file))
    db.prepare("UPDATE _cf_KV SET value = ? WHERE key = 'format'").run(serialize(999))
  }
  const before = readStorage(persist)
  const { stack, owner, thread } = await startOn(persist)
  const problems = await Promise.all([
    thread.refusal(),
    thread.problem(),
    thread.problem('/events'),
    thread.problem('/stop', 'POST'),
    thread.problem('', 'DELETE'),
    owner.request('/threads').then(readProblem),
  ])
  await stack.restart({ vars: { AUTH: 'none' } })
  problems.push(await stack.refusal(agentAnswer(agentInterrupts)))
  for (const problem of problems)
    expect(problem).toMatchObject({ status: 500, detail: expect.stringMatching(/later version/) })
  expect(readStorage(persist)).toMatchObject(before)
  expect(stack.upstreamRequests()).toEqual([])
})
