import { describe, expect, test, vi } from 'vitest'
import { effectScope, ref } from 'vue'
import { startStack, steps } from '../support/index.ts'
import { contents, heldReply, openService, startNetwork } from './support.ts'

const image = { type: 'image', mimeType: 'image/png', data: 'AAAA'.repeat(50) }
const tools = { read: {}, write: { annotations: {} }, chart: { run: () => ({ content: [image] }) } }
const stack = await startStack({ servers: { crm: { tools } } })
const { model } = stack
const sentMetadata = () => stack.servers.crm.calls.map(({ metadata }) => metadata)
const READ = { call: 'crm__read' }
const WRITE = { call: 'crm__write' }
const pageTool = (execute) => ({ name: 'highlight', description: 'Marks a row.', execute })

describe('metadata', () => {
  test('is read at each send, replaced whole, and cleared when left out', async () => {
    model.script = steps(READ)
    const id = ref('1')
    const chat = openService(stack.url, { metadata: () => ({ mcp__id: id.value, mcp__ref: id }) })
    await chat.send('a')
    id.value = '2'
    await chat.send('b')
    chat.initialize({ metadata: ref({ mcp__filter: { active: true }, mcp__none: null }) })
    await chat.send('c')
    chat.initialize()
    await chat.send('d')
    expect(sentMetadata()).toEqual([
      { id: '1', ref: '1' },
      { id: '2', ref: '2' },
      { filter: { active: true }, none: null },
      {},
    ])
    expect(chat.messages.value.filter(({ role }) => role === 'user')).toHaveLength(4)
  })

  test('other keys are not sent, with one warning', async () => {
    using warn = vi.spyOn(console, 'warn').mockReturnValue()
    const network = await startNetwork(stack.url)
    const chat = openService(network.url, { metadata: { theme: 'dark' } })
    await chat.send('a')
    await chat.send('b')
    expect(network.requests.map(({ body }) => body.context)).toEqual([[], []])
    expect(warn).toHaveBeenCalledExactlyOnceWith(expect.stringContaining('"theme"'))
  })

  test.each([
    ['not_serializable', undefined],
    ['not_serializable', { deep: [1n] }],
    ['value_too_large', 'x'.repeat(4096)],
  ])('%s rejects the send before any request, and keeps the draft', async (code, value) => {
    const network = await startNetwork(stack.url)
    const chat = openService(network.url, { metadata: { mcp__id: value } })
    chat.draft.value.text = 'Hello'
    await expect(chat.send('Hello')).rejects.toMatchObject({ code })
    expect([chat.error.value.code, chat.draft.value.text]).toEqual([code, 'Hello'])
    expect([chat.messages.value, network.requests]).toEqual([[], []])

    chat.initialize({ metadata: { mcp__id: 1 } })
    await chat.retry()
    expect([contents(chat), chat.draft.value.text]).toEqual([['Hello', 'Done.'], ''])
  })
})

describe.each([true, false])('with persist: %s', (persist) => {
  const open = (options = {}) => openService(stack.url, { persist, ...options })

  test('a turn keeps its metadata through an approval and a page tool', async () => {
    model.script = steps(WRITE, { call: 'highlight', args: { row: 3 } }, READ)
    const execute = vi.fn(() => ({ marked: true }))
    const chat = open({ metadata: { mcp__id: 'first' }, tools: [pageTool(execute)] })
    await chat.send('Go')
    expect(chat.status.value).toBe('paused')
    chat.initialize({ metadata: { mcp__id: 'second' } })
    await chat.respond(chat.interrupts.value[0].id, { approved: true })
    expect(sentMetadata()).toEqual([{ id: 'first' }, { id: 'first' }])
    expect(execute).toHaveBeenCalledExactlyOnceWith({ row: 3 }, expect.anything())
    expect(model.requests.at(-1).toolResults).toEqual(['ok', '{"marked":true}', 'ok'])
  })

  test('the answers to parallel pauses go together', async () => {
    model.script = steps([1, 2].map((n) => ({ ...WRITE, args: { n } })))
    const chat = open()
    await chat.send('Go')
    const [first, second] = chat.interrupts.value
    await chat.respond(first.id)
    await chat.respond(first.id, { approved: true })
    expect(chat.interrupts.value).toEqual([second])
    await chat.respond(second.id, { approved: true })
    expect(stack.servers.crm.calls).toMatchObject([{ arguments: { n: 2 } }])
    expect([chat.status.value, chat.error.value]).toEqual(['idle', undefined])
  })

  test('a new message cancels a pause', async () => {
    model.script = ({ prompt }) => (prompt === 'Go' ? WRITE : 'Fine.')
    const chat = open()
    await chat.send('Go')
    await chat.send('Never mind')
    expect([chat.interrupts.value, sentMetadata(), contents(chat).at(-1)]).toEqual([
      [],
      [],
      'Fine.',
    ])
  })

  test('the model hears what a page tool throws, and cannot call them for ever', async () => {
    model.script = () => ({ call: 'highlight' })
    const execute = vi.fn(() => Promise.reject(new Error('No such row')))
    const chat = open({ tools: [pageTool(execute)] })
    await chat.send('Go')
    expect(model.requests[1].toolResults).toEqual(['Error: No such row'])
    expect(execute).toHaveBeenCalledTimes(20)
    expect(chat.error.value.code).toBe('step_limit')
  })

  test('stop reaches the model and keeps the text, and retry replaces it', async () => {
    model.script = steps(heldReply().pieces)
    const chat = open()
    const turn = chat.send('Go')
    await expect.poll(() => contents(chat)).toEqual(['Go', 'First half. '])
    await expect(chat.send('Too early')).rejects.toMatchObject({ code: 'thread_busy' })
    await Promise.all([chat.stop(), turn])
    expect([chat.status.value, chat.error.value]).toEqual(['idle', undefined])
    expect(contents(chat)).toEqual(['Go', 'First half. '])
    await expect.poll(() => model.requests[0].state).toBe('aborted')

    model.script = steps('Again.')
    await chat.retry()
    expect(contents(chat)).toEqual(['Go', 'Again.'])
    expect(model.requests[1].step).toBe(0)
  })

  test('stop works before the run is confirmed, and on a page tool that never returns', async () => {
    model.script = steps({ fault: 'stall' })
    const execute = vi.fn(() => new Promise(() => {}))
    const chat = open({ tools: [pageTool(execute)] })
    await Promise.all([chat.send('Go'), chat.stop()])
    expect([chat.status.value, chat.error.value]).toEqual(['idle', undefined])

    model.script = steps({ call: 'highlight' })
    const turn = chat.send('Mark it')
    await expect.poll(() => execute).toHaveBeenCalled()
    await Promise.all([chat.stop(), turn])
    expect(execute.mock.calls[0][1].signal.aborted).toBe(true)
    model.script = steps('Next.')
    await chat.send('And now?')
    expect(contents(chat).at(-1)).toBe('Next.')
  })

  test('a change of scope in mid-run mixes nothing, and page tools wait for their scope', async () => {
    const reply = heldReply('For A. ', { call: 'highlight' })
    model.script = ({ prompt, step }) => (prompt === 'A?' && step === 0 ? reply.pieces : 'Done.')
    const execute = vi.fn()
    const chat = open({ scope: 'a', tools: [pageTool(execute)] })
    const turn = chat.send('A?')
    await expect.poll(() => contents(chat)).toEqual(['A?', 'For A. '])
    chat.initialize({ scope: 'b' })
    reply.finish()
    await expect.poll(() => model.requests[0].state).toBe('done')
    await chat.send('B?')
    expect(contents(chat)).toEqual(['B?', 'Done.'])
    expect(model.requests[1].raw).not.toContain('A?')
    expect(execute).not.toHaveBeenCalled()

    chat.initialize({ scope: 'a' })
    await turn
    expect(contents(chat)).toEqual(['A?', 'For A. ', 'Done.', 'Done.'])
  })
})

test('a thread gets only what is new, under an id that does not spell out the scope', async () => {
  const network = await startNetwork(stack.url)
  const chat = openService(`${network.url}/agent/`, { scope: 'record-4711' })
  await chat.send('One')
  await chat.send('Two')
  expect(network.requests[1]).toMatchObject({
    path: `/threads/${chat.threadId.value}/runs?media=refs`,
    body: { messages: [{ content: 'Two' }] },
  })
  expect((await chat.listChats()).threads).toMatchObject([{ id: chat.threadId.value }])
  expect(JSON.stringify(network.requests)).not.toContain('record-4711')
  chat.initialize({ scope: 'other' })
  expect((await chat.listChats()).threads).toEqual([])
})

test("without threads, a tool's image is shown but not sent back", async () => {
  model.script = steps({ call: 'crm__chart' })
  const network = await startNetwork(stack.url)
  const chat = openService(network.url, { persist: false })
  await chat.send('One')
  await chat.send('Two')
  expect(JSON.stringify(chat.messages.value)).toContain(image.data)
  expect(network.requests[1]).toMatchObject({ path: '/agent', body: { messages: { length: 5 } } })
  expect(JSON.stringify(network.requests)).not.toContain(image.data)
})

test('onToolResult pairs a result with its own call, until its effect scope ends', async () => {
  model.script = steps(...[1, 2].map((n) => ({ ...READ, id: 'same', args: { n } })))
  const chat = openService(stack.url)
  const heard = []
  const component = effectScope()
  component.run(() => chat.onToolResult((call) => heard.push(call)))
  await chat.send('Go')
  component.stop()
  await chat.send('Again')
  expect(heard).toMatchObject(
    [1, 2].map((n) => ({ server: 'crm', name: 'read', args: { n }, result: 'ok' })),
  )
})

describe('a dropped connection', () => {
  const words = Array.from({ length: 12 }, (_, index) => `wörd ${index} `)
  const paced = words.flatMap((word) => [word, { wait: 25 }])

  test('in a thread loses and repeats nothing', async () => {
    model.script = steps(READ, paced)
    const network = await startNetwork(stack.url)
    const cuts = [20, 401, 333, 517, 250]
    network.cutAfter = () => cuts.shift() ?? Infinity
    const chat = openService(network.url)
    await chat.send('Go')
    expect([cuts, chat.error.value]).toEqual([[], undefined])
    expect(contents(chat)).toEqual(['Go', undefined, 'ok', words.join('')])
    expect(network.requests.at(-1).headers).toHaveProperty('last-event-id')
    expect([model.requests.length, sentMetadata().length]).toEqual([2, 1])
  })

  test('before any reply returns the draft, and sending it again starts no second run', async () => {
    const network = await startNetwork(stack.url)
    network.cutAfter = () => 1
    const chat = openService(network.url)
    await expect(chat.send('Go')).rejects.toMatchObject({ code: 'stream_cut' })
    expect([contents(chat), chat.draft.value.text]).toEqual([[], 'Go'])
    network.cutAfter = () => Infinity
    await chat.send('Go')
    expect([contents(chat), model.requests.length]).toEqual([['Go', 'Done.'], 1])
  })

  test('without threads keeps the text so far, and says so', async () => {
    model.script = steps(paced)
    const network = await startNetwork(stack.url)
    network.cutAfter = () => 700
    const chat = openService(network.url, { persist: false })
    await chat.send('Go')
    expect(chat.error.value.code).toBe('stream_cut')
    expect(contents(chat)).toEqual(['Go', expect.stringContaining('wörd 0')])
  })
})
