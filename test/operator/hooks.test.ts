import { describe, expect, test } from 'vitest'
import { signedIn } from '../http/tokens.ts'
import { ROUTES, steps, userMessage } from '../support/index.ts'
import { bytesIn, storageFolder } from '../thread/storage.ts'
import { approve, endlessTool, listedIds, threadOf } from '../thread/threads.ts'
import { openService } from '../widget/support.ts'
import { startBusiness } from './operator.ts'

const persist = storageFolder()
const stack = await startBusiness({ persist })
const ann = await stack.signIn('north', 'ann')
const { model } = stack

describe.each(ROUTES)('beforeRun on /%s', (route) => {
  test.each([
    ['forbidden', { status: 403, code: 'run_refused', detail: 'Not here, please.' }],
    [
      'crash',
      { status: 500, code: 'internal_error', detail: expect.not.stringContaining('private') },
    ],
    ['nonsense', { status: 500, code: 'invalid_config' }],
    ['no text', { status: 500, code: 'invalid_config' }],
    ['drop me', { status: 422, code: 'nothing_to_run' }],
  ])('refuses "%s" before anything is stored or sent', async (prompt, problem) => {
    expect(await ann.refusal({ route, threadId: prompt, prompt })).toMatchObject(problem)
    expect(stack.upstreamRequests()).toEqual([])
    expect(await listedIds(ann)).not.toContain(prompt)
  })

  test('redacts on every turn of a client that resends the original, and cannot change a pin', async () => {
    model.script = steps({ call: 'crm__find' })
    const first = userMessage('Card 4111-1111')
    const turn = { route, threadId: route, metadata: { page: 1 } }
    const { messages } = await ann.run({ ...turn, runId: 'first', messages: [first] })
    await ann.run({ ...turn, messages: [first, ...messages.slice(-3), userMessage('Again')] })
    expect(model.requests.at(-1).raw).toContain('Card [card]')
    expect(model.requests.map(({ raw }) => raw).join() + bytesIn(persist)).not.toContain(
      '4111-1111',
    )

    const metadata = { page: 1, tenant: 'north', record: 1 }
    expect(stack.servers.crm.calls[0].metadata).toEqual(metadata)
    await expect
      .poll(() => stack.told('beforeRun'))
      .toMatchObject([
        { user: 'ann', threadId: route, runId: 'first', metadata, count: 1 },
        { count: route === 'agent' ? 5 : 1 },
      ])
  })
})

test('a redacted message is shown as stored, and its original is a join or a retry, not an edit', async () => {
  const thread = threadOf(ann)
  const input = { runId: 'r', messages: [userMessage('Card 4111-1111')] }
  expect((await thread.run(input)).messages).toEqual(await thread.messages())
  const [stored] = await thread.stored()
  expect((await thread.run(input)).ending).toBe('success')
  await thread.run({ messages: input.messages })
  expect((await thread.stored())[0]).toEqual(stored)
  expect(model.requests).toHaveLength(2)

  const edit = (content) => ({ messages: [{ ...input.messages[0], content }] })
  expect((await thread.refusal(edit('forbidden'))).status).toBe(403)
  await thread.run(edit('Other card 4111-1111'))
  expect(await thread.contents()).toEqual(['Other card [card]', 'Done.'])
})

test('a retry with the stored copy is no edit, even if the hook would change that copy again', async () => {
  const thread = threadOf(ann)
  model.script = steps({ call: 'crm__save' })
  const [paused] = (await thread.run({ prompt: 'stamp me' })).interrupts
  await thread.run({ messages: [], resume: approve(paused) })
  const [asked] = await thread.messages()
  expect(asked.content).toBe('stamp me!')
  expect((await thread.run({ messages: [asked] })).ending).toBe('success')
  expect((await thread.messages())[0]).toEqual(asked)
  expect(stack.servers.crm.calls).toHaveLength(1)
})

test.each([true, false])(
  'the client takes a redacted edit for sent, and leaves the composer empty (persist: %s)',
  async (isStored) => {
    const { authorization } = await signedIn({ org: 'north', sub: 'ann', record: 1 })
    const chat = openService(stack.url, { token: authorization.slice(7), persist: isStored })
    await chat.send('Hello')
    await chat.edit(chat.messages.value[0].id, 'Card 4111-1111')
    expect(model.requests.at(-1).raw).toContain('Card [card]')
    expect([chat.draft.value.text, chat.error.value]).toEqual(['', undefined])
  },
)

test('feedback is stored with its answer, exported, and given to onFeedback', async () => {
  const thread = threadOf(await stack.signIn('raters', 'ann'))
  const [{ id: messageId }] = (await thread.run({ runId: 'rated' })).messages
  model.script = steps(['Half', { fault: 'stall' }])
  const { messageId: liveId } = await (await thread.open()).until('TEXT_MESSAGE_CONTENT')
  const rate = async (body) => (await thread.send('POST', '/feedback', body)).status
  const feedback = async () =>
    (await stack.admin.exported({ tenant: 'raters' }))[0].messages[1].metadata.feedback

  expect(await rate({ messageId, rating: 'down', comment: ' Wrong ' })).toBe(204)
  expect(await feedback()).toEqual({
    rating: 'down',
    comment: 'Wrong',
    ratedAt: expect.any(String),
  })
  expect(await rate({ messageId, rating: null })).toBe(204)
  expect(await feedback()).toBeUndefined()
  await expect
    .poll(() => stack.told('onFeedback'))
    .toEqual([
      {
        hook: 'onFeedback',
        user: 'ann',
        threadId: thread.id,
        runId: 'rated',
        messageId,
        rating: 'down',
        comment: 'Wrong',
      },
      expect.objectContaining({ rating: null }),
    ])

  await expect.poll(() => rate({ messageId: liveId, rating: 'up' })).toBe(409)
  await thread.stop()
  expect(await rate({ messageId: liveId, rating: 'up' })).toBe(204)
  const [asked, , , stopped] = await thread.stored()
  expect(stopped.metadata).toMatchObject({ stopped: true, feedback: { rating: 'up' } })
  for (const id of ['unknown', asked.id])
    expect(await rate({ messageId: id, rating: 'up' })).toBe(404)
  for (const body of [
    { messageId },
    { messageId, rating: 5 },
    { messageId, rating: 'up', comment: 'x'.repeat(4001) },
  ])
    expect(await rate(body)).toBe(422)
})

test('the calls and runs that a thread closes itself are reported, once each', async () => {
  stack.servers.crm.tools = { save: { ...endlessTool, annotations: {} } }
  model.script = ({ prompt }) =>
    prompt === 'Hello' ? { call: 'crm__save', args: { n: 1 } } : 'Fine'
  const [left, deleted, cut] = [threadOf(ann), threadOf(ann), threadOf(ann)]
  await left.run()
  await left.run({ prompt: 'Never mind' })
  await deleted.run()
  await deleted.delete()
  const [{ id }] = (await cut.run()).interrupts
  await cut.open({
    runId: 'cut',
    messages: [],
    resume: [{ interruptId: id, status: 'resolved', payload: { approved: true } }],
  })
  await expect
    .poll(() => [stack.servers.crm.calls.length, stack.told('onToolCall').length])
    .toEqual([1, 2])
  await stack.restart()
  await cut.reload()
  await cut.reload()

  const call = { server: 'crm', tool: 'save', args: { n: 1 } }
  await expect
    .poll(() => stack.told('onToolCall'))
    .toMatchObject([
      { user: 'ann', threadId: left.id, call, decision: 'unanswered', outcome: 'not_run' },
      { user: 'ann', threadId: deleted.id, call, decision: 'unanswered', outcome: 'not_run' },
      { user: 'ann', threadId: cut.id, call, decision: 'approved', outcome: 'tool_interrupted' },
    ])
  const ends = () => stack.told('onRunEnd').filter(({ runId }) => runId === 'cut')
  await expect.poll(ends).toMatchObject([{ user: 'ann', error: 'run_interrupted' }])
})
