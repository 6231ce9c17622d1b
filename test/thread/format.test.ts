import { cpSync, globSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { serialize } from 'node:v8'
import { expect, test } from 'vitest'
import { splitIntoRows } from '../../src/storage/rows.ts'
import { ADMIN_KEY, adminOf } from '../operator/operator.ts'
import { withoutTimes } from '../support/event-stream.ts'
import { createClient, readProblem, startStack } from '../support/index.ts'
import {
  AUTH,
  authorization,
  context,
  keyHolder,
  metadata,
  oauth,
  TOKEN_KEY,
  tools,
} from './fixtures/scene.ts'
import { writeFixture } from './fixtures/write.ts'
import { databaseFiles, readStorage, storageFolder } from './storage.ts'
import { approve, listedIds, listThreads, threadOf } from './threads.ts'

const FIXTURES = join(import.meta.dirname, 'fixtures')
const VERSIONS = globSync('v*', { cwd: FIXTURES })
const { WRITE_FIXTURE } = process.env

if (WRITE_FIXTURE) test('writes a fixture', () => writeFixture(WRITE_FIXTURE))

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

test.each(VERSIONS)('data of %s opens, reads and runs', async (name) => {
  const { persist, events, ids, ...expected } = copyOf(name)
  const { stack, owner, thread } = await startOn(persist)
  expect(await thread.stored()).toEqual(expected.thread.messages)
  const messages = withoutTimes(expected.thread.messages)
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

test.each(VERSIONS)('the last turn of %s can be retried and edited', async (name) => {
  for (const content of ['Save it', 'Drop it']) {
    const { persist, thread: expected } = copyOf(name)
    const { stack, thread } = await startOn(persist)
    const [first, asked] = expected.messages.filter(({ role }) => role === 'user')
    // The first turn holds a write, or in version 1 a read that is not marked as one.
    expect((await thread.refusal({ messages: [{ ...first, content }] })).code).toBe('has_effects')
    const run = await thread.run({ messages: [{ ...asked, content }] })
    const earlier = withoutTimes(expected.messages.slice(0, expected.messages.lastIndexOf(asked)))
    expect(await thread.messages()).toMatchObject([...earlier, { content }, ...run.messages])
    expect(stack.servers.crm.calls).toEqual([])
  }
})

test.each(VERSIONS.filter((name) => name !== 'v1'))(
  '%s keeps its media, accounts and connection',
  async (name) => {
    const { persist, refs, usage, connectedUrl } = copyOf(name)
    const MCP_SERVERS = { wiki: { url: connectedUrl, ...oauth } }
    const vars = { AUTH: { ...AUTH, tenant: 'tenant' }, ADMIN_KEY, TOKEN_KEY, MCP_SERVERS }
    const stack = await startStack({ persist, vars })
    const [owner, admin] = [createClient(stack.url, { authorization }), adminOf(stack)]
    const tenant = { tenant: 'org-1' }
    expect(await admin.usage(tenant)).toEqual(usage)
    expect(await admin.exported(tenant)).toMatchObject([{ user: 'user-1', id: 'chat/1' }])
    expect(await threadOf(owner, 'chat/1').stored('?media=refs')).toEqual(refs)
    expect(await (await owner.request(refs[0].content[1].source.value)).text()).toBe('A photo')
    expect(await (await owner.request('/connections')).text()).toContain('"connected":true')
  },
)

test.each(VERSIONS.filter((name) => name !== 'v1'))(
  "%s keeps its app's view, which can still call",
  async (name) => {
    const { persist, refs } = copyOf(name)
    const stack = await startStack({
      persist,
      servers: { crm: { tools, settings: { apps: true } } },
      vars: { AUTH },
    })
    const owner = createClient(stack.url, { authorization })
    const { structured, userContent } = refs.find(({ content }) => content === 'A chart').metadata
    expect(structured).toEqual({ bars: [1, 2] })
    expect(await (await owner.request(userContent[0].source.value)).text()).toBe('Its picture')

    const messageId = refs.find(({ role }) => role === 'activity').id
    const reply = await threadOf(owner, 'chat/1').send('POST', '/app-calls', {
      messageId,
      tool: 'find',
      context,
    })
    expect((await reply.json()).content).toBe('Found: 会😀')
  },
)

/** Changes the thread of the version 1 fixture, as that version would have. */
function changeV1(change) {
  const copy = copyOf('v1')
  const file = databaseFiles(copy.persist).find((name) => name.includes('-Thread/'))
  using db = new DatabaseSync(join(copy.persist, file))
  change(db)
  return copy
}

test('the media of version 1 moves out of its messages, and stays whole', async () => {
  const image = (value) => ({
    type: 'image',
    source: { type: 'data', value, mimeType: 'image/png' },
  })
  const { messages } = copyOf('v1').thread
  messages[0].content = [{ type: 'text', text: 'Find it' }, image('QUJD'.repeat(400_000))]
  messages[3].content = [image('REVG')]
  const { persist } = changeV1((db) => {
    for (const index of [0, 3]) {
      const { id, role } = messages[index]
      const put = db.prepare('REPLACE INTO messages VALUES (?, ?, ?, ?, ?)')
      for (const [part, json] of splitIntoRows(JSON.stringify(messages[index])).entries())
        put.run(index + 1, part, JSON.stringify(id), role, json)
    }
  })
  const { owner, thread } = await startOn(persist)
  const refs = await thread.stored('?media=refs')
  expect(JSON.stringify(refs).length).toBeLessThan(3000)
  expect(await (await owner.request(refs[3].content[0].source.value)).text()).toBe('DEF')
  expect(await thread.stored()).toEqual(messages)
})

test('a call that version 1 left open in a live run may have run', async () => {
  const { persist } = changeV1((db) =>
    db.exec("UPDATE latest_run SET json = json_remove(json, '$.ending') WHERE aspect = 'state'"),
  )
  const { messages, ending } = await (await startOn(persist)).thread.reload()
  expect([ending, messages.at(-1).metadata.error]).toEqual(['run_interrupted', 'tool_interrupted'])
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
