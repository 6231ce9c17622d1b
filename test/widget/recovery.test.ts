import { expect, test, vi } from 'vitest'
import { bearer, SECRET, sign } from '../http/tokens.ts'
import { compileClient, createBrowser } from '../simulation/browser.ts'
import { RESTARTABLE } from '../simulation/world.ts'
import { closeAfterwards, startStack, steps } from '../support/index.ts'
import { heldReply, view } from './support.ts'

let slowWrite = Promise.withResolvers()
const tools = {
  write: { annotations: {} },
  slow: { annotations: {}, run: () => (slowWrite = Promise.withResolvers()).promise },
}
const stack = await startStack({
  entry: RESTARTABLE,
  servers: { crm: { tools } },
  vars: { AUTH: { secret: SECRET } },
})
const { model } = stack
const { crm } = stack.servers
const loadClient = await compileClient()
const token = await sign()
const WRITE = { call: 'crm__write' }
const ignore = () => {}

/** A tab in a browser of its own, as on another device. */
function openDevice(options = {}, scaleDelay = undefined) {
  const browser = closeAfterwards(createBrowser(loadClient, scaleDelay))
  const tab = browser.openTab((client) => client.initialize({ url: stack.url, token, ...options }))
  return Object.assign(tab, { settle: browser.settle })
}

const snapshot = ({ client }) => client.getSnapshot()
const approve = (tab) => tab.client.respond(snapshot(tab).interrupts[0].id, { approved: true })

async function withLostReplies(tab, action) {
  tab.fault = () => 'reply'
  await action().catch(ignore)
  tab.fault = ignore
  expect(view(tab).error).toBe('offline')
}

async function storedContents(tab) {
  const reply = await stack.request(`/threads/${snapshot(tab).threadId}`, {
    headers: bearer(token),
  })
  return (await reply.json()).messages.map(({ content }) => content)
}

function restart(tab) {
  const query = new URLSearchParams({ thread: snapshot(tab).threadId })
  return fetch(`${stack.url}/restart?${query}`, { method: 'POST', headers: bearer(token) })
}

test.each([
  ['the next send', (tab) => tab.client.send('Two'), ['Two', 'Done.']],
  ['the network returning', (tab) => tab.dispatch('online'), []],
])('a message whose reply was lost shows after %s, and leaves the draft', async (_, act, more) => {
  const tab = openDevice()
  await withLostReplies(tab, () => tab.client.send('One'))
  expect(view(tab)).toMatchObject({ contents: [], draft: 'One' })
  await expect.poll(() => storedContents(tab)).toEqual(['One', 'Done.'])
  await act(tab)
  await expect.poll(() => view(tab).contents).toEqual(['One', 'Done.', ...more])
  expect(view(tab)).toMatchObject({ draft: '', error: undefined })
})

test.each([
  ['Approve', approve],
  ['Decline', (tab) => tab.client.respond(snapshot(tab).interrupts[0].id, { approved: false })],
  ['Try again', (tab) => tab.client.retry()],
  ['focus', (tab) => tab.dispatch('focus')],
])('an approval whose reply was lost shows its one write after %s', async (_, act) => {
  model.script = steps(WRITE)
  const tab = openDevice()
  await tab.client.send('Pay')
  await withLostReplies(tab, () => approve(tab))
  await expect.poll(() => storedContents(tab)).toContain('Done.')
  await act(tab)
  await expect
    .poll(() => view(tab))
    .toMatchObject({ contents: ['Pay', undefined, 'ok', 'Done.'], status: 'idle' })
  expect(crm.calls).toHaveLength(1)
})

test.each([
  ['Approve', approve],
  ['a new message', (tab) => tab.client.send('Did it work?')],
])('with persist: false, such a write may have run, as shows after %s', async (_, act) => {
  model.script = ({ prompt, step }) => (prompt === 'Pay' && step === 0 ? WRITE : 'Done.')
  const tab = openDevice({ persist: false })
  await tab.client.send('Pay')
  await withLostReplies(tab, () => approve(tab))
  await act(tab)
  expect(snapshot(tab).messages[2].metadata.error).toBe('tool_interrupted')
  expect(view(tab).status).toBe('idle')
})

test('a retry whose reply was lost is joined, not repeated', async () => {
  const tab = openDevice()
  await tab.client.send('Go')
  model.script = steps('Again.')
  await withLostReplies(tab, () => tab.client.retry())
  await tab.client.retry()
  expect([view(tab).contents, model.requests.length]).toEqual([['Go', 'Again.'], 2])
})

test("another device's turns show by the next send, and an edit cannot remove them unseen", async () => {
  const [phone, laptop] = [0, 1].map(() => openDevice({ threadId: 'shared' }))
  const asked = (tab) => view(tab).contents.filter((text) => text !== 'Done.')
  await laptop.settle()
  await phone.client.send('One')
  await laptop.client.send('Two')
  expect(asked(laptop)).toEqual(['One', 'Two'])
  const editing = phone.client.edit(snapshot(phone).messages[0].id, 'First')
  await expect(editing).rejects.toMatchObject({ code: 'thread_changed' })
  await expect.poll(() => asked(phone)).toEqual(['One', 'Two'])
  expect(view(phone)).toMatchObject({ draft: 'First', error: 'thread_changed' })
})

test('a chat that was deleted elsewhere is gone by the next send, even if this page lost track', async () => {
  const [phone, laptop] = [0, 1].map(() => openDevice({ threadId: 'deleted' }))
  await laptop.settle()
  model.script = steps(heldReply().pieces)
  void phone.client.send('One')
  await expect.poll(() => view(phone).contents).toHaveLength(2)
  phone.client.disconnect()
  await laptop.client.deleteChat('deleted')
  model.script = steps()
  await phone.client.send('Two')
  expect(view(phone).contents).toEqual(['Two', 'Done.'])
})

test('Try again does not repeat a failed edit once the chat has gone on', async () => {
  const [phone, laptop] = [0, 1].map(() => openDevice({ threadId: 'moved-on' }))
  await laptop.settle()
  await phone.client.send('One')
  model.script = steps(['So far', { fault: 'end' }])
  await phone.client.edit(snapshot(phone).messages[0].id, 'First')
  await laptop.client.send('Two')
  phone.dispatch('focus')
  await expect.poll(() => view(phone)).toMatchObject({ contents: { length: 4 }, status: 'idle' })
  model.script = steps()
  await phone.client.retry()
  expect(view(phone)).toMatchObject({ contents: ['One', 'Done.', 'Two', 'Done.'], draft: 'First' })
})

test.each([true, false])(
  'an approval that has expired did not run (persist: %s)',
  async (persist) => {
    model.script = steps(WRITE)
    const tab = openDevice({ persist })
    await tab.client.send('Pay')
    const expired = () => Response.json({ code: 'interrupt_expired' }, { status: 422 })
    tab.fault = ({ method }) => (method === 'POST' ? expired() : undefined)
    await approve(tab)
    await tab.settle()
    expect(view(tab)).toMatchObject({ status: 'idle', error: 'interrupt_expired' })
    expect(snapshot(tab).messages[2].metadata.error).toBe('not_run')
  },
)

/** Starts an answer whose connection breaks, and whose next `count` reconnects get no headers. */
async function hangReconnects(tab, count) {
  const reply = heldReply()
  model.script = steps(reply.pieces)
  tab.fault = ({ path }) =>
    path.endsWith('/runs') ? 200 : path.endsWith('/events') && count-- > 0 ? 'hang' : undefined
  const turn = tab.client.send('Go')
  await expect.poll(() => tab.requests.at(-1).path).toMatch(/events$/)
  return { reply, turn }
}

test('a reconnect that gets no headers is tried again', async () => {
  const tab = openDevice({}, (ms) => (ms === 10_000 ? 1000 : ms))
  const { reply, turn } = await hangReconnects(tab, 1)
  expect(view(tab).status).toBe('reconnecting')
  reply.finish()
  await turn
  expect(view(tab)).toMatchObject({
    contents: ['Go', 'First half. Second half.'],
    error: undefined,
  })
})

test('Stop works meanwhile', async () => {
  const tab = openDevice()
  const { turn } = await hangReconnects(tab, Infinity)
  await expect.poll(() => model.requests).toHaveLength(1)
  await Promise.all([tab.client.stop(), turn])
  expect(view(tab).status).toBe('idle')
  await expect.poll(() => model.requests[0].state).toBe('aborted')
})

test('Stop works on a message that gets no reply, which returns to the draft', async () => {
  const tab = openDevice({}, (ms) => (ms === 3000 ? 50 : ms))
  tab.fault = ({ path }) => (path.endsWith('/runs') ? 'hang' : undefined)
  await Promise.all([tab.client.send('Go'), tab.client.stop()])
  expect(view(tab)).toEqual({ contents: [], draft: 'Go', error: undefined, status: 'idle' })
})

test.each([
  [
    'another scope is shown',
    (tab) => tab.client.initialize({ scope: 'b' }),
    (tab) => tab.client.initialize({ scope: 'a' }),
  ],
  [
    'another chat is shown',
    (tab) => tab.client.newChat(),
    (tab, threadId) => tab.client.openChat(threadId),
  ],
  ['the client is disconnected', (tab) => tab.client.disconnect(), (tab) => tab.client.connect()],
])(
  'a write that ends while %s is reported once, when its chat is next shown',
  async (_, leave, comeBack) => {
    model.script = steps({ call: 'crm__slow' })
    const tab = openDevice({ scope: 'a' })
    const heard = vi.fn()
    tab.client.onToolResult(heard)
    await tab.client.send('Pay')
    const { threadId } = snapshot(tab)
    void approve(tab)
    await expect.poll(() => crm.calls).toHaveLength(1)
    leave(tab)
    slowWrite.resolve('Paid')
    await expect.poll(() => model.requests[1]?.state).toBe('done')
    expect(heard).not.toHaveBeenCalled()
    for (let visit = 0; visit < 2; visit++) {
      comeBack(tab, threadId)
      await expect.poll(() => view(tab).contents).toContain('Done.')
      await tab.settle()
      leave(tab)
    }
    expect(heard).toHaveBeenCalledExactlyOnceWith(expect.objectContaining({ result: 'Paid' }))
  },
)

test('so is one that ends offline, but not one from before the page loaded', async () => {
  model.script = steps(WRITE)
  const tab = openDevice()
  await tab.client.send('Old')
  await approve(tab)
  tab.reload()
  const heard = vi.fn()
  tab.client.onToolResult(heard)
  await tab.settle()
  await tab.client.send('New')
  await withLostReplies(tab, () => approve(tab))
  await expect.poll(() => storedContents(tab)).toHaveLength(8)
  tab.dispatch('online')
  await expect.poll(() => view(tab).contents).toHaveLength(8)
  expect(heard).toHaveBeenCalledOnce()
})

test('after a restart in mid-answer, no shown text goes, and the answer goes on by itself', async () => {
  const words = 'word '.repeat(140)
  const again = heldReply('Anew. ', words)
  model.script = () => (model.requests.length === 1 ? [words, { fault: 'stall' }] : again.pieces)
  const tab = openDevice()
  const turn = tab.client.send('Go')
  await expect.poll(() => view(tab).contents[1]).toBe(words)
  const lengths = []
  tab.client.subscribe(() => lengths.push(view(tab).contents[1]?.length ?? 0))
  await restart(tab)
  await expect.poll(() => model.requests).toHaveLength(2)
  again.finish()
  await turn
  expect(view(tab)).toMatchObject({ contents: ['Go', `Anew. ${words}`], error: undefined })
  expect(Math.min(...lengths)).toBe(words.length)
})

test('it does not go on by itself for ever, or while a write is in doubt', async () => {
  const tab = openDevice()
  model.script = () => restart(tab).then(() => ({ fault: 'stall' }))
  await tab.client.send('Go')
  expect([view(tab).error, model.requests.length]).toEqual(['run_interrupted', 3])

  model.script = steps({ call: 'crm__slow' })
  await tab.client.send('Pay')
  const turn = approve(tab)
  await expect.poll(() => crm.calls).toHaveLength(1)
  await restart(tab)
  await turn
  expect([view(tab).error, model.requests.length]).toEqual(['run_interrupted', 4])
  expect(snapshot(tab).messages.at(-1).metadata.error).toBe('tool_interrupted')
})

test.each([
  [true, 2, { contents: ['Go', 'Done.'], draft: '', error: undefined }],
  [false, 2, { contents: ['Go', 'Done.'], draft: '', error: undefined }],
  [true, Infinity, { contents: [], draft: 'Go', error: 'busy' }],
])(
  'with persist: %s, a service that is busy %d times is waited for',
  async (persist, times, expected) => {
    const tab = openDevice({ persist })
    const refusal = () =>
      Response.json({ code: 'busy' }, { status: 503, headers: { 'retry-after': '1' } })
    let posts = 0
    tab.fault = ({ method }) => (method === 'POST' && posts++ < times ? refusal() : undefined)
    await tab.client.send('Go').catch(ignore)
    expect(view(tab)).toMatchObject(expected)
    expect(posts).toBe(Math.min(times + 1, 4))
  },
)
