import { randomUUID } from 'node:crypto'
import { describe, expect, test, vi } from 'vitest'
import { createClient, readEvents, readProblem, ROUTES, startStack } from '../support/index.ts'
import { steps, userMessage } from '../support/index.ts'
import { threadOf } from '../thread/threads.ts'
import { runAtOnce } from './resuming.ts'

// workerd sets no memory limit of its own. With this one it crashes short of a Worker's 128 MB.
vi.stubEnv('MINIFLARE_WORKERD_V8_FLAGS', '--max-old-space-size=100 --max-semi-space-size=4')

/** One character outside Latin-1 doubles what a string takes. */
const wide = (length) => '会'.padEnd(length, 'x')
const image = (chars) => ({
  type: 'image',
  source: { type: 'data', value: 'A'.repeat(chars), mimeType: 'image/png' },
})
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index))
const RESULT = wide(6_500_000)

const stack = await startStack({
  servers: { crm: { kind: 'legacy-stateless', tools: { dump: { run: () => RESULT } } } },
})
const { model } = stack
const newOwner = () => createClient(stack.url, { 'x-client-key': randomUUID() })

/** How a request ended: `busy`, or as its run did. */
async function outcomeOf(reply) {
  if (reply.status === 200) return (await (await readEvents(reply)).finish()).ending
  expect(reply.headers.get('retry-after')).toMatch(/^\d+$/)
  return (await readProblem(reply)).code
}

/** Posts all at once. The model answers none until each has been admitted or refused. */
async function atOnce(posts) {
  const { promise, resolve } = Promise.withResolvers<void>()
  model.script = () => [{ wait: promise }, 'Done.']
  const replies = await Promise.all(posts.map((post) => post()))
  resolve()
  return new Set(await Promise.all(replies.map(outcomeOf)))
}

const bodyOf = (input) => Buffer.from(JSON.stringify({ threadId: 't', runId: 'r', ...input }))
const hi = userMessage('Hi')

test('100 large requests at once each get an answer or busy, and the isolate lives', async () => {
  const bodies = [[image(8_300_000)], wide(8_300_000), wide(3_000_000)].map((content) =>
    bodyOf({ messages: [userMessage(content), hi] }),
  )
  const posts = times(100, (index) => {
    const request = { route: ROUTES[index % 2], threadId: 't', body: bodies[index % 3] }
    return () => newOwner().post(request)
  })
  expect(await atOnce(posts)).toEqual(new Set(['success', 'busy']))
  expect(await atOnce(posts.slice(0, 1))).toEqual(new Set(['success']))
}, 90_000)

test('a length alone takes no memory', async () => {
  const abort = new AbortController()
  const silent = times(10, () => {
    const body = new ReadableStream({ start: (controller) => controller.enqueue(Buffer.from('{')) })
    const headers = { 'content-type': 'application/json', 'content-length': '8000000' }
    return stack.request('/agent', {
      method: 'POST',
      duplex: 'half',
      body,
      headers,
      signal: abort.signal,
    })
  })
  expect((await stack.run({ prompt: [image(8_000_000)] })).ending).toBe('success')
  abort.abort()
  await Promise.allSettled(silent)
})

describe.each(ROUTES)('on /%s', (route) => {
  const post = (body) => () => newOwner().post({ route, threadId: 't', body })

  test.each([
    ['an 8 MB image', 8, () => ({ messages: [userMessage([image(8_300_000)])] })],
    ['8 MB of text', 8, () => ({ messages: [userMessage(wide(8_300_000)), hi] })],
    ['the longest message', 50, () => ({ messages: [userMessage(wide(500_000))] })],
    [
      '95,000 objects',
      20,
      () => {
        const payload = times(95_000, () => ({}))
        return { messages: [hi], resume: [{ interruptId: 'i', status: 'cancelled', payload }] }
      },
    ],
  ])(
    'requests with %s, %i at once, each get an answer or busy',
    async (_, count, input) => {
      const body = bodyOf(input())
      expect(await atOnce(Array(count).fill(post(body)))).toEqual(new Set(['success', 'busy']))
      expect(await atOnce([post(body)])).toEqual(new Set(['success']))
    },
    90_000,
  )

  test('100 small runs at once never see busy, even while large ones fill the budget', async () => {
    const large = bodyOf({ messages: [userMessage(wide(500_000))] })
    model.script = steps({ fault: 'stall' })
    const held = []
    for (let reply; (reply = await post(large)()).ok;) held.push(reply)
    expect(await atOnce(Array(100).fill(post(bodyOf({ messages: [hi] }))))).toEqual(
      new Set(['success']),
    )
    await stack.restart()
  })

  test('twelve large results at once each arrive, or fail their call alone', async () => {
    model.script = steps({ call: 'crm__dump' })
    const runs = await runAtOnce(stack, route, 12)
    expect(new Set(runs.map(({ ending }) => ending))).toEqual(new Set(['success']))
    const outcomes = runs.map(({ outcomes: [got] }) =>
      got === RESULT ? 'whole' : got.slice(0, 30),
    )
    expect(new Set(outcomes)).toEqual(new Set(['whole', 'result_too_large']))
  }, 60_000)
})

test('runs on threads with large histories get an answer or busy', async () => {
  const threads = times(6, () => threadOf(stack))
  for (const thread of threads) await thread.run({ prompt: [image(7_000_000)] })
  const outcomes = await atOnce(threads.map((thread) => () => thread.post()))
  expect(outcomes).toEqual(new Set(['success', 'busy']))
}, 60_000)

test('stalled readers of ended runs are cut off when their memory is needed, and can resume', async () => {
  // More than the sockets between the object and this test can hold.
  model.script = steps({ call: 'crm__dump' }, { call: 'crm__dump' })
  const stalled = []
  while (stalled.length < 5) {
    const thread = threadOf(stack)
    const reply = await thread.post()
    const ended = () => stack.logs.find((line) => line.includes(thread.id))
    await expect.poll(ended, { timeout: 20_000 }).toBeDefined()
    if (!ended().includes('result_too_large')) stalled.push({ thread, reply })
    else await reply.body.cancel()
  }

  const { thread, reply } = stalled[0]
  const stream = await readEvents(reply)
  expect((await stream.drain()).at(-1).type).not.toBe('RUN_FINISHED')
  const resumed = await (await thread.follow(stream.ids.at(-1))).finish()
  expect([resumed.ending, resumed.messages[2].content === RESULT]).toEqual(['success', true])
  await Promise.all(stalled.slice(1).map(({ reply }) => reply.body.cancel()))
}, 90_000)

test('100 readers of one large thread who read nothing get it or busy', async () => {
  model.script = steps({ call: 'crm__dump' })
  const thread = threadOf(stack)
  await stack.restart()
  for (let turn = 0; turn < 2; turn++) await thread.run()
  const replies = await Promise.all(
    times(100, (index) => thread.request(index % 2 ? '/events' : '')),
  )
  expect(replies.filter(({ status }) => status !== 200 && status !== 503)).toEqual([])
  await Promise.all(replies.map((reply) => reply.body.cancel()))
  model.script = steps()
  expect((await stack.run()).ending).toBe('success')
}, 60_000)
