import { HttpAgent } from '@ag-ui/client'
import { describe, expect, test } from 'vitest'
import {
  MCP_KINDS,
  readEvents,
  readProblem,
  startStack,
  steps,
  userMessage,
} from '../support/index.ts'
import { endlessTool, threadOf } from './threads.ts'

const tools = { work: endlessTool, find: {} }
const stack = await startStack({
  servers: Object.fromEntries(MCP_KINDS.map((kind) => [kind, { kind, tools }])),
})
const { model } = stack

/** A run that waits in mid-answer, after a tool call, until it is released. */
async function heldRun(thread, options?) {
  const { promise, resolve: release } = Promise.withResolvers<void>()
  model.script = steps({ call: 'modern__find' }, ['First ', { wait: promise }, 'second.'])
  const stream = await thread.open(options)
  await stream.until('TEXT_MESSAGE_CONTENT')
  return { stream, release }
}

describe('posting a runId again', () => {
  test('joins the run, live or ended', async () => {
    const thread = threadOf(stack)
    const input = { runId: 'r', messages: [userMessage('Go')] }
    const { stream, release } = await heldRun(thread, input)
    const joined = await thread.open(input)
    release()
    const { events, ids } = await stream.finish()
    expect(await joined.finish()).toMatchObject({ events, ids })
    expect(await thread.run(input)).toMatchObject({ events, ids })
    expect(model.requests).toHaveLength(2)
    expect(await thread.contents()).toEqual(['Go', undefined, 'ok', 'First second.'])
  })

  test('gives the thread as it is now, for an older run', async () => {
    const thread = threadOf(stack)
    const old = { runId: 'old', messages: [userMessage('Go')] }
    await thread.run(old)
    await thread.run({ runId: 'new' })
    expect((await thread.run(old)).messages).toEqual(await thread.messages())
    expect(model.requests).toHaveLength(2)
  })

  test('with a new or edited message is refused, as the message would be lost', async () => {
    const thread = threadOf(stack)
    const asked = userMessage('Go')
    await thread.run({ runId: 'old', messages: [asked] })
    const { stream, release } = await heldRun(thread, { runId: 'live' })
    for (const runId of ['old', 'live']) {
      for (const message of [userMessage('New'), { ...asked, content: 'Edited' }]) {
        const problem = await thread.refusal({ runId, messages: [message] })
        expect(problem).toMatchObject({ status: 409, code: 'run_id_used' })
      }
    }
    release()
    await stream.finish()
    expect(JSON.stringify(await thread.messages())).not.toMatch(/New|Edited/)
  })

  test('starts one run when the posts race', async () => {
    const thread = threadOf(stack)
    const input = { runId: 'r', messages: [userMessage('Go')] }
    const runs = await Promise.all(Array.from({ length: 8 }, () => thread.run(input)))
    for (const { events } of runs) expect(events).toEqual(runs[0].events)
    expect(model.requests).toHaveLength(1)
    expect(await thread.messages()).toHaveLength(2)
  })
})

test('of racing runs one starts, and the others get 409 and store nothing', async () => {
  model.script = steps({ fault: 'stall' })
  const thread = threadOf(stack)
  const replies = await Promise.all(Array.from({ length: 6 }, () => thread.post()))
  const refused = await Promise.all(replies.filter(({ ok }) => !ok).map(readProblem))
  expect(refused).toMatchObject(Array(5).fill({ status: 409, code: 'thread_busy' }))
  expect(await thread.messages()).toHaveLength(1)
  await thread.stop()
  expect((await (await readEvents(replies.find(({ ok }) => ok))).finish()).ending).toBe('cancelled')
})

test('a run outlives its connection', async () => {
  const thread = threadOf(stack)
  const { promise, resolve } = Promise.withResolvers<void>()
  model.script = steps([{ wait: promise }, { call: 'modern__find' }], 'Alone.')
  const stream = await thread.open({ prompt: 'Go', metadata: { record: 7 } })
  await stream.hangUp()
  // The Worker notices a hang-up when it writes a keep-alive, at the latest.
  const witness = await thread.follow()
  const draining = witness.drain().catch(() => {})
  await expect.poll(() => witness.comments.length, { timeout: 10_000 }).toBeGreaterThan(0)
  await witness.hangUp()
  await draining
  resolve()
  await expect.poll(thread.contents).toEqual(['Go', undefined, 'ok', 'Alone.'])
  expect(stack.servers.modern.calls).toMatchObject([{ metadata: { record: 7 } }])
})

test('a second reader gets the earlier messages, then the same run live', async () => {
  const thread = threadOf(stack)
  await thread.run()
  const { stream, release } = await heldRun(thread)
  const second = await thread.follow()
  await second.until('TEXT_MESSAGE_CONTENT')
  release()
  const [first, { events, messages }] = await Promise.all([stream.finish(), second.finish()])
  expect(events.toSpliced(1, 1)).toEqual(first.events)
  expect(messages).toEqual(await thread.messages())
})

test.each(['live', 'ended'])('@ag-ui/client rebuilds a thread whose run is %s', async (phase) => {
  const thread = threadOf(stack)
  await thread.run()
  const { stream, release } = await heldRun(thread)
  if (phase === 'ended') await Promise.all([release(), stream.finish()])
  const agent = new HttpAgent({ url: stack.url, fetch: () => thread.request('/events') })
  const types = []
  await agent.runAgent({}, { onEvent: ({ event }) => void (types.push(event.type), release()) })
  expect(types.at(-1)).toBe('RUN_FINISHED')
  expect(agent.messages).toMatchObject(await thread.messages())
})

describe('Stop', () => {
  test('reaches the model, keeps the text, and frees the thread', async () => {
    const thread = threadOf(stack)
    const { stream } = await heldRun(thread)
    expect(await thread.stop()).toBe(204)
    model.script = steps()
    expect((await thread.run()).ending).toBe('success')
    expect((await stream.finish()).ending).toBe('cancelled')
    await expect.poll(() => model.requests[1].state).toBe('aborted')
    expect((await thread.contents())[3]).toBe('First ')
  })

  test.each(MCP_KINDS)('reaches a %s server, and the call is not repeated', async (kind) => {
    const server = stack.servers[kind]
    model.script = steps({ call: `${kind}__work` })
    const thread = threadOf(stack)
    const stream = await thread.open()
    await expect.poll(() => server.calls).toHaveLength(1)
    await thread.stop()
    expect((await stream.finish()).ending).toBe('cancelled')
    await expect.poll(() => server.calls[0].cancelled).toBe(true)
    model.script = steps()
    expect((await thread.run()).ending).toBe('success')
    expect(server.calls).toHaveLength(1)
    await thread.delete()
    await expect.poll(() => server.sessions.has(server.calls[0].sessionId)).toBe(false)
  })

  test('changes nothing when no run is live', async () => {
    const thread = threadOf(stack)
    await thread.run()
    expect(await thread.stop()).toBe(204)
    expect((await thread.reload()).ending).toBe('success')
    expect((await thread.run()).ending).toBe('success')
  })
})
