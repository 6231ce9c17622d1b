// Stored chats: long ones, their media, and an owner's list.
import assert from 'node:assert/strict'
import { randomBytes, randomUUID } from 'node:crypto'
import type { Message } from '../../src/protocol/events.ts'
import { userMessage } from '../../test/support/client.ts'
import { times } from '../workload.ts'
import { attachment, prose, type Feature, type Job } from './feature.ts'
import { ADMIN, type Service } from './service.ts'
import type { Seed } from './worker/seed.ts'

/** With its question, its step of calls and its answer, a turn then has 20 messages. */
const CALLS_A_TURN = 17
const USERS = 50

interface Thread {
  threadId: string
  path: string
  headers: Record<string, string>
  messages: Message[]
}

async function readThread({ request }: Service, threadId: string): Promise<Thread> {
  const [path, headers] = [`/threads/${threadId}`, { 'x-user': threadId }]
  const { messages } = JSON.parse(await request(`${path}?media=refs`, { headers }))
  return { threadId, path, headers, messages }
}

/** A thread of its own user, so that an export holds nothing else. */
async function fillThread(service: Service, length: number) {
  const threadId = randomUUID()
  const options = { threadId, prompt: prose(500), headers: { 'x-user': threadId } }
  const calls = times(CALLS_A_TURN, () => ({ name: 'rows', args: { count: 3 } }))
  for (let left = length; left > 0; left -= CALLS_A_TURN + 3) await service.run(options, calls)
  return threadId
}

const longThreads = new Map<number, Promise<string>>()

/** These features share one thread of each size. Only the last, an edit, changes its length. */
function inLongThread(title: string, prepare: (thread: Thread, service: Service) => Job): Feature {
  return {
    title: `${title}, in a thread of N messages`,
    size: 200,
    async prepare(size, service) {
      if (!longThreads.has(size)) longThreads.set(size, fillThread(service, size))
      const thread = await readThread(service, await longThreads.get(size)!)
      assert.equal(thread.messages.length, size)
      return prepare(thread, service)
    },
  }
}

/** Each has a user of their own, with this many threads. */
function inList(title: string, prepare: (user: Service['request'], size: number) => Job): Feature {
  return {
    title: `${title}, among N threads`,
    size: 500,
    async prepare(size, { request }) {
      const headers = { 'x-user': randomUUID() }
      const { owner } = JSON.parse(await request('/owner', { headers }))
      const titles = times(size, (index) => `Où est la commande n° ${index}, s’il vous plaît ?`)
      await request('/seed', { json: { owner, titles } satisfies Seed })
      return prepare((path, init) => request(path, { ...init, headers }), size)
    },
  }
}

async function withImages(service: Service, count: number, bytes: number) {
  const threadId = randomUUID()
  const images = times(count, () => attachment('image', 'image/png', randomBytes(bytes)))
  const headers = { 'x-user': threadId }
  await service.run({ threadId, messages: [userMessage(images)], headers })
  return { ...(await readThread(service, threadId)), images }
}

export const THREAD_FEATURES: Feature[] = [
  inLongThread('Read', ({ path, headers, messages }, { request }) => async () => {
    assert.equal(JSON.parse(await request(path, { headers })).messages.length, messages.length)
  }),
  inLongThread('Reload by events', ({ path, headers, messages }, { request }) => async () => {
    const frames = await request(`${path}/events?media=refs`, { headers })
    assert(frames.includes(messages[0]!.id) && frames.includes('RUN_FINISHED'))
  }),
  inLongThread('Export', ({ threadId, messages }, { request }) => async () => {
    const line = await request(`/admin/export?user=${threadId}`, { headers: ADMIN })
    assert.equal(JSON.parse(line).messages.length, messages.length)
  }),
  inLongThread('Feedback', ({ path, headers, messages }, { request }) => () => {
    const json = { messageId: messages[1]!.id, rating: 'up', comment: randomUUID() }
    return request(`${path}/feedback`, { headers, json })
  }),
  inLongThread('Retry', ({ threadId, headers, messages }, { run }) => async () => {
    const lastResult = messages.findLast(({ role }) => role === 'tool')
    const { ofType } = await run({ threadId, headers, messages: [lastResult] })
    assert.equal(ofType('TEXT_MESSAGE_CONTENT')[0]?.delta, 'Done.')
  }),
  inLongThread('Edit', ({ threadId, headers, messages }, { run, model }) => async () => {
    const question = messages.findLast(({ role }) => role === 'user')!
    const content = randomUUID()
    await run({ threadId, headers, messages: [{ ...question, content }] })
    assert(model.lastRequest.includes(content))
  }),
  {
    title: 'Resume a stream of N calls from its first event',
    size: 12,
    async prepare(size, { run, follow }) {
      const threadId = randomUUID()
      const { ids } = await run({ threadId }, Array(size).fill({ name: 'rows' }))
      return async () => {
        const events = await (await follow(threadId, ids[0])).drain()
        assert.equal(events.length, ids.length - 1)
      }
    },
  },
  {
    title: 'Read a thread of N images of 50 KB, by reference',
    size: 10,
    async prepare(size, service) {
      const { threadId } = await withImages(service, size, 50_000)
      return async () =>
        assert.equal((await readThread(service, threadId)).messages[0]?.content?.length, size)
    },
  },
  {
    title: 'The same, inline',
    size: 10,
    async prepare(size, service) {
      const { path, headers, images } = await withImages(service, size, 50_000)
      return async () =>
        assert((await service.request(path, { headers })).includes(images.at(-1)!.source.value))
    },
  },
  {
    title: 'The same, exported',
    size: 10,
    async prepare(size, service) {
      const { threadId, images } = await withImages(service, size, 50_000)
      return async () => {
        const line = await service.request(`/admin/export?user=${threadId}`, { headers: ADMIN })
        assert(line.includes(images.at(-1)!.source.value))
      }
    },
  },
  {
    title: 'Fetch an image of N bytes',
    size: 500_000,
    async prepare(size, service) {
      const { headers, messages } = await withImages(service, 1, size)
      const [{ source }] = messages[0]!.content as [{ source: { value: string } }]
      return async () => {
        const reply = await fetch(service.workerd.url + source.value, { headers })
        assert.equal((await reply.arrayBuffer()).byteLength, size)
      }
    },
  },
  inList('List a page', (request) => async () => {
    assert.equal(JSON.parse(await request('/threads')).threads.length, 50)
  }),
  inList("List a scope's one thread", (request) => async () => {
    assert.equal(JSON.parse(await request('/threads?prefix=t0')).threads.length, 1)
  }),
  inList('Search for one title', (request) => async () => {
    const { threads } = JSON.parse(await request('/threads?q=ou+commande+499,'))
    assert(threads.some(({ id }: { id: string }) => id === 't499'))
  }),
  inList('Rename', (request) => () => {
    return request('/threads/t0', { method: 'PATCH', json: { title: randomUUID() } })
  }),
  {
    title: `A tenant's usage, of ${USERS} users over N days`,
    size: 30,
    async prepare(size, { request }) {
      const [tenant, users] = [randomUUID(), times(USERS, (index) => `user-${index}`)]
      for (const index of times(size, Number)) {
        const day = new Date(Date.UTC(2026, 0, 1 + index)).toISOString().slice(0, 10)
        await request('/seed', { json: { tenant, day, users } satisfies Seed })
      }
      return async () => {
        const usage = await request(`/admin/usage?tenant=${tenant}`, { headers: ADMIN })
        assert.equal(JSON.parse(usage).days.length, size * USERS)
      }
    },
  },
]
