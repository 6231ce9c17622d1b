import { beforeEach, describe, expect, test } from 'vitest'
import { startStack, steps, userMessage } from '../support/index.ts'
import { listedIds, threadOf } from './threads.ts'

let fetchPrompt
const stack = await startStack({
  entry: new URL('faults.worker.ts', import.meta.url),
  serviceBindings: { PROMPTS: async () => new Response(await fetchPrompt()) },
  servers: { crm: {} },
})
const { model } = stack

const setFaults = (faults) =>
  stack.request('/faults', { method: 'POST', body: JSON.stringify(faults) })

beforeEach(async () => {
  fetchPrompt = () => ''
  await setFaults({})
})

describe('while a per-user setting is slow', () => {
  async function startSlowly(thread) {
    const asked = Promise.withResolvers<void>()
    const answer = Promise.withResolvers<string>()
    fetchPrompt = () => (asked.resolve(), answer.promise)
    const running = thread.run({ prompt: 'Slow' })
    await asked.promise
    fetchPrompt = () => ''
    return { running, release: () => answer.resolve('') }
  }

  test('Stop does not wait, keeps the message, and the model is never asked', async () => {
    const thread = threadOf(stack)
    const { running, release } = await startSlowly(thread)
    expect(await thread.stop()).toBe(204)
    expect((await running).ending).toBe('cancelled')
    release()
    await thread.run({ prompt: 'Next' })
    expect(await thread.contents()).toEqual(['Slow', 'Next', 'Done.'])
    expect(model.requests).toHaveLength(1)
  })

  test('Delete does not wait, and the thread does not come back', async () => {
    const thread = threadOf(stack)
    await thread.run()
    const { running, release } = await startSlowly(thread)
    expect(await thread.delete()).toBe(204)
    expect((await running).ending).toBe('cancelled')
    release()
    expect((await thread.problem()).status).toBe(404)
    expect(await listedIds(stack)).not.toContain(thread.id)
  })
})

test('a thread is in a slow list by the time its run has ended', async () => {
  await setFaults({ listMs: 400 })
  const thread = threadOf(stack)
  await thread.run()
  expect(await listedIds(stack)).toContain(thread.id)
})

test('a slow list does not hold back the first token of a new thread', async () => {
  await setFaults({ listMs: 2000 })
  const thread = threadOf(stack)
  await (await thread.open()).until('TEXT_MESSAGE_CONTENT')
  expect(await listedIds(stack)).not.toContain(thread.id)
})

test('a full owner is found out without a wait before each small message', async () => {
  const [old, fresh] = [threadOf(stack), threadOf(stack)]
  await old.run()
  await setFaults({ ownerBytes: 2 ** 30 })
  expect((await old.run()).ending).toBe('success')
  expect((await old.refusal()).code).toBe('storage_full')

  model.script = steps({ fault: 'stall' })
  expect((await fresh.refusal()).code).toBe('storage_full')
  expect((await fresh.problem()).status).toBe(404)
  expect(await listedIds(stack)).not.toContain(fresh.id)
})

describe('around a deploy', () => {
  test('an old object serves a Worker that has more options', async () => {
    const thread = threadOf(stack)
    await thread.run()
    expect((await thread.run({ headers: { 'x-after-deploy': '1' } })).ending).toBe('success')
  })

  test('an object that is reset in mid-request is asked again', async () => {
    const thread = threadOf(stack)
    await setFaults({ resets: 2 })
    await thread.run({ prompt: 'Once' })
    await setFaults({ resets: 1 })
    expect(await thread.contents()).toEqual(['Once', 'Done.'])
    await setFaults({ resets: 1 })
    expect(await listedIds(stack)).toContain(thread.id)
  })

  test('one that stays out of reach gives busy', async () => {
    await setFaults({ resets: 100 })
    const reply = await threadOf(stack).post()
    expect([reply.status, reply.headers.get('retry-after')]).toEqual([503, '2'])
  })
})

describe('when storage throws', () => {
  test('before the run begins, it is refused and changes nothing', async () => {
    const thread = threadOf(stack)
    await thread.run({ prompt: 'One' })
    await setFaults({ sql: 'INSERT INTO runs' })
    for (const messages of [[], [userMessage('Two')]])
      expect((await thread.refusal({ messages })).code).toBe('internal_error')
    expect(await thread.contents()).toEqual(['One', 'Done.'])

    const fresh = threadOf(stack)
    expect((await fresh.refusal()).code).toBe('internal_error')
    await setFaults({})
    expect((await fresh.run()).ending).toBe('success')
  })

  test('after the model was asked ahead, its answer comes to nothing', async () => {
    model.script = steps(['Text', { call: 'crm__lookup' }])
    await setFaults({ sql: 'INSERT INTO runs' })
    const thread = threadOf(stack)
    await thread.refusal()
    await expect.poll(() => stack.logs.join()).toContain(`"threadId":"${thread.id}"`)
    await setFaults({})
    expect(stack.servers.crm.calls).toEqual([])
    expect((await stack.request(`/threads/${thread.id}`)).status).toBe(404)
  })

  test('as the history is read, each reader gets an error', async () => {
    const thread = threadOf(stack)
    await thread.run()
    await setFaults({ sql: 'octet_length' })
    expect((await thread.run()).ending).toBe('internal_error')
    expect((await thread.reload()).ending).toBe('internal_error')
    await setFaults({})
    expect((await thread.run({ messages: [] })).ending).toBe('success')
  })

  test.each([
    ['a checkpoint', 'INTO messages', ['Text', { fault: 'stall' }]],
    ['a tool call', 'INTO messages', ['Text', { call: 'crm__lookup' }]],
    ['the ending', 'INTO latest_run', ['Text']],
    ['everything', '.', ['Text', { call: 'crm__lookup' }]],
  ])('at %s, each reader gets one error and no call is sent', async (_, sql, reply) => {
    const { promise, resolve } = Promise.withResolvers<void>()
    model.script = steps([{ wait: promise }, ...reply])
    const thread = threadOf(stack)
    const readers = [await thread.open(), await thread.follow()]
    await readers[1].until('MESSAGES_SNAPSHOT')
    await setFaults({ sql })
    resolve()
    for (const reader of readers) expect((await reader.finish()).ending).toBe('internal_error')
    expect(stack.servers.crm.calls).toEqual([])
    await expect.poll(() => stack.logs).toContain('onError Error: disk full')

    await setFaults({})
    expect((await thread.reload()).last.type).toBe('RUN_ERROR')
    model.script = steps()
    expect((await thread.run()).ending).toBe('success')
  })
})

test('a long answer on a long thread writes few rows', async () => {
  const rowsWritten = async () => (await stack.request('/rows-written')).json()
  const thread = threadOf(stack)
  await thread.run({ messages: Array.from({ length: 2000 }, () => userMessage('Earlier')) })
  const history = await thread.messages()
  const before = await rowsWritten()
  expect(before).toBeGreaterThan(2000)
  model.script = steps(Array(1000).fill('token '))
  await thread.run({ messages: [...history, userMessage('More')] })
  expect((await rowsWritten()) - before).toBeLessThanOrEqual(25)
})

test("a run, and a read with references, load none of the tools' media", async () => {
  const mediaRowsRead = async () => (await stack.request('/media-rows-read')).json()
  const image = { type: 'image', data: 'AAAA', mimeType: 'image/png' }
  stack.servers.crm.tools = { lookup: { run: () => ({ content: [image] }) } }
  model.script = steps({ call: 'crm__lookup' })
  const thread = threadOf(stack)
  await thread.run()
  const before = await mediaRowsRead()
  model.script = steps()
  await thread.run()
  await thread.stored('?media=refs')
  expect(await mediaRowsRead()).toBe(before)
  await thread.stored()
  expect(await mediaRowsRead()).toBeGreaterThan(before)
})
