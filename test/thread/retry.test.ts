import { describe, expect, test } from 'vitest'
import { startStack, steps, userMessage } from '../support/index.ts'
import { approve, endlessTool, pageTool, threadOf } from './threads.ts'

const WRITE = { annotations: {} }
const form = { message: 'Which?', requestedSchema: { type: 'object', properties: {} } }
const inputRequests = { which: { method: 'elicitation/create', params: form } }
const tools = {
  find: { run: () => 'Found' },
  pay: { ...WRITE, run: () => 'Paid' },
  slowPay: { ...WRITE, ...endlessTool },
  ask: { ...WRITE, run: () => ({ resultType: 'input_required', inputRequests }) },
}
const stack = await startStack({
  servers: { crm: { tools }, trusted: { tools, settings: { approval: 'never' } } },
})
const { model } = stack
const { crm, trusted } = stack.servers

const REFUSED = { status: 401 }
const lastPrompt = () => model.requests.at(-1).body.messages.map(({ content }) => content)
const types = ({ events }) => events.map(({ type }) => type)
const errorsOf = (messages) => messages.flatMap(({ metadata }) => metadata?.error ?? [])

/** A thread of one turn for each script. `asked` are its user messages. */
async function threadWith(...scripts) {
  const thread = threadOf(stack)
  const asked = scripts.map((_, index) => userMessage(`Question ${index}`))
  let run
  for (const [index, script] of scripts.entries()) {
    model.script = script
    run = await thread.run({ messages: [asked[index]] })
  }
  return { thread, asked, run }
}

describe('a retry', () => {
  test('keeps a finished write and replaces what follows it', async () => {
    const script = steps({ call: 'trusted__pay' }, { call: 'crm__find' }, 'Wrong')
    const { thread, asked } = await threadWith(script)
    const kept = (await thread.messages()).slice(0, 3)
    model.script = () => 'Right'
    const retried = await thread.run({ messages: asked })
    expect(model.requests.at(-1).toolResults).toEqual(['Paid'])
    expect(await thread.messages()).toEqual([
      ...kept,
      expect.objectContaining({ content: 'Right' }),
    ])
    // Its client may have dropped the write, so it is told what stayed.
    expect(retried.messages).toEqual(await thread.messages())
    expect(trusted.calls).toHaveLength(1)
  })

  test('after a write that was stopped tells the user and the model that it may have run', async () => {
    const { thread, run } = await threadWith(steps({ call: 'crm__slowPay' }))
    await thread.open({ messages: [], resume: approve(run.interrupts[0]) })
    await expect.poll(() => crm.calls).toHaveLength(1)
    await thread.stop()
    await thread.run({ messages: [] })
    expect(model.requests.at(-1).toolResults).toEqual([expect.stringMatching(/may have run/)])
    expect(errorsOf(await thread.messages())).toEqual(['tool_interrupted'])
    expect(crm.calls).toHaveLength(1)
  })

  test('removes a write that was declined, as it was never sent', async () => {
    const { thread, run } = await threadWith(steps({ call: 'crm__pay' }))
    const resume = [{ interruptId: run.interrupts[0].id, status: 'cancelled' }]
    await thread.run({ messages: [], resume })
    model.script = () => 'Anew'
    await thread.run({ messages: [] })
    expect(await thread.contents()).toEqual(['Question 0', 'Anew'])
  })

  test('keeps the step of a sent write whole, and closes its call that still waits', async () => {
    const { thread } = await threadWith(steps([{ call: 'trusted__pay' }, { call: 'crm__pay' }]))
    await thread.run({ messages: [] })
    expect(model.requests.at(-1).toolResults).toEqual(['Paid', expect.stringMatching(/not_run/)])
  })

  test('from a tool result keeps the reads up to it', async () => {
    const { thread } = await threadWith(steps({ call: 'crm__find' }, 'Wrong'))
    model.script = () => 'Right'
    await thread.run({ messages: (await thread.messages()).slice(0, 3) })
    expect(await thread.contents()).toEqual(['Question 0', undefined, 'Found', 'Right'])
  })

  test('that is posted again joins the first', async () => {
    const { thread, asked } = await threadWith(() => 'Wrong')
    model.script = steps({ call: 'trusted__pay' })
    const input = { runId: 'retry', messages: asked }
    await (await thread.open(input)).hangUp()
    const { events } = await thread.run(input)
    expect((await thread.run(input)).events).toEqual(events)
    expect(trusted.calls).toHaveLength(1)
  })
})

describe('an edit', () => {
  test('replaces its message and all that follows, reads and page tools included', async () => {
    const { thread, asked } = await threadWith(
      steps({ call: 'trusted__pay' }),
      steps({ call: 'crm__find' }),
      steps({ call: 'crm__pay' }),
    )
    const kept = (await thread.messages()).slice(0, 4)
    const edited = { ...asked[1], content: 'Pay 10' }
    model.script = steps({ call: 'confirm', id: 'page' })
    await thread.run({ messages: [edited], tools: [pageTool] })
    await thread.run({ messages: [{ id: 'r', role: 'tool', toolCallId: 'page', content: 'Yes' }] })

    model.script = () => 'Fine'
    const again = { ...edited, content: 'Pay 5' }
    const run = await thread.run({ messages: [...kept, again] })
    expect(lastPrompt().slice(3)).toEqual(['Done.', 'Pay 5'])
    expect(await thread.messages()).toEqual([...kept, again, ...run.messages])
  })

  test.each([
    ['finished', 'trusted__pay'],
    ['waits for a form', 'trusted__ask'],
  ])('is refused after a write that %s, and changes nothing', async (_, call) => {
    const { thread, asked, run } = await threadWith(() => 'Hi', steps({ call }))
    const before = await thread.stored()
    for (const message of asked) {
      const problem = await thread.refusal({ messages: [{ ...message, content: 'Pay 10' }] })
      expect(problem).toMatchObject({ status: 409, code: 'has_effects' })
    }
    expect(await thread.stored()).toEqual(before)
    expect((await thread.reload()).last).toEqual(run.last)
  })

  test('wins over the cancelling answers that come with it', async () => {
    const { thread, asked, run } = await threadWith(steps({ call: 'crm__pay' }))
    const resume = [{ interruptId: run.interrupts[0].id, status: 'cancelled' }]
    model.script = () => 'Fine'
    await thread.run({ messages: [{ ...asked[0], content: 'Pay 10' }], resume })
    expect(await thread.contents()).toEqual(['Pay 10', 'Fine'])
  })

  test('is not the same text in another form', async () => {
    const { thread, asked } = await threadWith(steps({ call: 'trusted__pay' }))
    const content = [{ type: 'text', text: asked[0].content }]
    expect((await thread.run({ messages: [{ ...asked[0], content }] })).ending).toBe('success')
    expect((await thread.messages())[0]).toEqual(asked[0])
  })
})

describe.each([
  ['retry', (asked) => asked],
  ['edit', (asked) => ({ ...asked, content: 'Edited' })],
])('what a %s replaces', (kind, resend) => {
  async function prepare() {
    const { thread, asked } = await threadWith(steps({ call: 'crm__find' }, 'Good'))
    const input = { runId: kind, messages: [resend(asked[0])] }
    return { thread, input, before: await thread.stored(), messages: await thread.messages() }
  }

  test.each([
    ['at once', steps(REFUSED)],
    ['after a read and some text', steps({ call: 'crm__find' }, ['Half', { fault: 'end' }])],
  ])('comes back if it fails %s, for every reader', async (_, script) => {
    const { thread, input, before, messages } = await prepare()
    const { promise, resolve } = Promise.withResolvers<void>()
    model.script = (request) => promise.then(() => script(request))
    const readers = [await thread.open(input), await thread.follow()]
    const { messages: shown } = await readers[1].until('MESSAGES_SNAPSHOT')
    expect(shown).toMatchObject(input.messages)
    resolve()

    for (const reader of readers) {
      const run = await reader.finish()
      expect(types(run).slice(-2)).toEqual(['MESSAGES_SNAPSHOT', 'RUN_ERROR'])
      expect(run.messages).toEqual(messages)
    }
    expect(await thread.stored()).toEqual(before)
    expect((await thread.run(input)).messages).toEqual(messages)
    expect((await (await thread.follow(readers[0].ids[0])).finish()).messages).toEqual(messages)
  })

  test('stays gone once the attempt has sent a write', async () => {
    const { thread, input } = await prepare()
    model.script = steps({ call: 'trusted__pay' }, REFUSED)
    expect(types(await thread.run(input))).not.toContain('MESSAGES_SNAPSHOT')
    expect(await thread.contents()).toEqual([input.messages[0].content, undefined, 'Paid'])
  })

  test('stays gone once the attempt has paused', async () => {
    const { thread, input } = await prepare()
    model.script = steps({ call: 'crm__pay' }, REFUSED)
    const { interrupts } = await thread.run(input)
    await thread.run({
      messages: [],
      resume: [{ interruptId: interrupts[0].id, status: 'cancelled' }],
    })
    expect(await thread.contents()).toHaveLength(3)
    expect(await thread.contents()).not.toContain('Good')
  })

  test('loses neither an answer nor an edit to a Stop before any output', async () => {
    const { thread, input } = await prepare()
    model.script = steps({ fault: 'stall' })
    await thread.open(input)
    await thread.stop()
    expect((await thread.contents()).at(-1)).toBe(kind === 'retry' ? 'Good' : 'Edited')
  })

  test('is never what its client has not seen', async () => {
    const { thread, input, before } = await prepare()
    const problem = await thread.refusal({ ...input, headers: { 'last-event-id': 'old-end' } })
    expect(problem).toMatchObject({ status: 409, code: 'thread_changed' })
    expect(await thread.stored()).toEqual(before)
    const headers = { 'last-event-id': (await thread.reload()).ids.at(-1) }
    expect((await thread.run({ ...input, headers })).ending).toBe('success')
  })
})

describe('a message in place of an answer', () => {
  test.each([
    ['an approval', 'crm__pay', 'not_run', /did not run/],
    ['a form', 'trusted__ask', 'tool_interrupted', /may have run/],
  ])('to %s gives the call its result, once', async (_, call, code, words) => {
    const { thread } = await threadWith(steps({ call }))
    const { promise, resolve } = Promise.withResolvers<void>()
    model.script = () => [{ wait: promise }, 'Fine']
    const readers = [await thread.open({ prompt: 'Never mind' }), await thread.follow()]
    resolve()
    const [own, other] = await Promise.all(readers.map((reader) => reader.finish()))

    const stored = await thread.messages()
    expect(stored.map(({ role }) => role).join()).toBe('user,assistant,tool,user,assistant')
    expect(errorsOf(stored)).toEqual([code])
    expect(own.messages[0]).toEqual(stored[2])
    expect(other.messages).toEqual(stored)
    expect(lastPrompt()[2]).toMatch(words)
  })
})

test('a client that posts with the id of an older ending gets the thread first', async () => {
  const thread = threadOf(stack)
  const after = (id) => thread.run({ headers: { 'last-event-id': id } })
  const first = await after('none')
  const second = await after(first.ids.at(-1))
  expect([...types(first), ...types(second)]).not.toContain('MESSAGES_SNAPSHOT')
  for (const id of [first.ids.at(-1), 'none'])
    expect((await after(id)).messages).toEqual(await thread.messages())
})

test('each message has its time, and each call its decision', async () => {
  const began = Date.now()
  const pay = { call: 'crm__pay' }
  const { thread, run } = await threadWith(
    steps([{ reasoning: 'Hm' }, pay, pay, { call: 'crm__find' }]),
  )
  const answered = Date.now()
  const resume = run.interrupts.map(({ id }, index) => ({
    interruptId: id,
    status: 'resolved',
    payload: { approved: index === 0 },
  }))
  await thread.run({ messages: [], resume })

  const stored = await thread.stored()
  const times = stored.map(({ metadata }) => Date.parse(metadata.createdAt))
  expect([began, ...times].toSorted()).toEqual([began, ...times])
  const approvals = stored[2].toolCalls.map(({ metadata }) => metadata.approval)
  expect(approvals).toMatchObject([{ decision: 'approved' }, { decision: 'declined' }, undefined])
  expect(times[2]).toBeLessThanOrEqual(answered)
  expect(Date.parse(approvals[0].decidedAt)).toBeGreaterThanOrEqual(answered)
})
