import { describe, expect, test } from 'vitest'
import { startStack, steps } from '../support/index.ts'
import { bytesIn, readStorage, storageFolder } from './storage.ts'
import { approve, endlessTool, listedIds, threadOf } from './threads.ts'

const servers = { crm: { tools: { work: endlessTool, save: { annotations: {} } } } }

describe('without retention', async () => {
  const persist = storageFolder()
  const stack = await startStack({ persist, servers })
  const tableNames = () => Object.keys(readStorage(persist)).map((key) => key.split(' ')[1])
  const expectNothingStored = () => expect.poll(() => readStorage(persist)).toEqual({})

  test('a look, or a refused run, stores nothing', async () => {
    const thread = threadOf(stack)
    for (const route of [[''], ['/events'], ['/stop', 'POST'], ['', 'DELETE']])
      expect((await thread.problem(...route)).status).toBe(404)
    expect(await listedIds(stack)).toEqual([])
    const cancel = [{ interruptId: 'forged.0', status: 'cancelled' }]
    for (const input of [
      { messages: [] },
      { messages: [], resume: cancel },
      { resume: approve({ id: 'forged.0' }) },
      { metadata: { '-': 1 } },
    ]) {
      expect((await thread.refusal(input)).status).toBe(422)
    }
    await expectNothingStored()
  })

  test('deleting an idle thread leaves nothing, its pause and its list included', async () => {
    stack.model.script = steps({ call: 'crm__save' })
    const thread = threadOf(stack)
    const { interrupts } = await thread.run({ prompt: 'Forget me' })
    expect(tableNames()).toEqual(expect.arrayContaining(['messages', 'pauses', 'threads']))
    expect(await thread.delete()).toBe(204)
    await expectNothingStored()
    expect(bytesIn(persist).includes('Forget me')).toBe(false)
    const problem = await thread.refusal({ messages: [], resume: approve(interrupts[0]) })
    expect(problem.code).toBe('unknown_interrupt')
  })

  test.each([
    ['the answer', ['Half', { fault: 'stall' }], () => stack.model.requests[0].state === 'aborted'],
    ['a call', [{ call: 'crm__work' }], () => stack.servers.crm.calls[0].cancelled],
  ])('deleting during %s stops it and leaves nothing, no alarm either', async (_, reply, ended) => {
    stack.model.script = steps(reply)
    const thread = threadOf(stack)
    const stream = await thread.open()
    await stream.until((event) => 'delta' in event)
    await expect.poll(() => stack.servers.crm.calls).toHaveLength(reply[0].call ? 1 : 0)
    await expect.poll(tableNames).toContain('_cf_ALARM')
    expect(await thread.delete()).toBe(204)
    expect((await stream.finish()).ending).toBe('cancelled')
    await expect.poll(ended).toBe(true)
    await expectNothingStored()
  })

  test('the client key is not stored', async () => {
    const headers = { 'x-client-key': 'a-client-key-of-some-length' }
    await stack.run({ route: 'threads', prompt: 'Keep me', headers })
    expect(new Set(bytesIn(persist).match(/Keep me|a-client-key/g))).toEqual(new Set(['Keep me']))
  })
})

test('an idle thread is erased after retentionDays, across a restart, and a live one is not', async () => {
  const persist = storageFolder()
  const stack = await startStack({ persist, vars: { LIMITS: { retentionDays: 1.5 / 86_400 } } })
  const [live, idle] = [threadOf(stack), threadOf(stack)]
  await live.run()
  stack.model.script = ({ prompt }) => (prompt === 'Stall' ? { fault: 'stall' } : 'Done.')
  const stream = await live.open({ prompt: 'Stall' })
  const askedAt = Date.now()
  await idle.run()

  await expect.poll(() => listedIds(stack), { timeout: 15_000 }).toEqual([live.id])
  expect(Date.now() - askedAt).toBeGreaterThanOrEqual(1500)
  await expect.poll(async () => (await idle.request()).status).toBe(404)
  await Promise.all([live.stop(), stream.finish()])
  await stack.restart()
  await expect.poll(() => readStorage(persist), { timeout: 15_000, interval: 100 }).toEqual({})
})

test('retention that is set later erases an old thread when it is opened', async () => {
  const stack = await startStack({ persist: storageFolder() })
  const thread = threadOf(stack)
  await thread.run()
  await stack.restart({ vars: { LIMITS: { retentionDays: 1e-9 } } })
  expect((await thread.problem()).status).toBe(404)
  expect(await listedIds(stack)).toEqual([])
})

test('it erases unopened ones too when their owner lists them, however many', async () => {
  const persist = storageFolder()
  const stack = await startStack({ persist })
  await Promise.all(Array.from({ length: 60 }, () => threadOf(stack).run()))
  await stack.restart({ vars: { LIMITS: { retentionDays: 1e-9 } } })
  expect(await listedIds(stack)).toEqual([])
  await expect.poll(() => readStorage(persist), { timeout: 15_000, interval: 300 }).toEqual({})
})
