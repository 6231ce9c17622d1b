import { expect, test } from 'vitest'
import { applyEvent } from '../../src/protocol/transcript.ts'
import { startStack, steps, userMessage } from '../support/index.ts'
import { storageFolder } from './storage.ts'
import { approve, endlessTool, listedIds, threadOf } from './threads.ts'

const stack = await startStack({
  persist: storageFolder(),
  servers: {
    crm: { tools: { find: {}, work: endlessTool, save: { annotations: {} } } },
    bank: { tools: { pay: { ...endlessTool, annotations: {} } }, settings: { approval: 'never' } },
  },
})
const { model } = stack
const { calls } = stack.servers.crm

test('killing workerd in mid-run loses nothing that a client was told is whole', async () => {
  const cases = {
    silent: { script: steps({ fault: 'stall' }), until: 'RUN_STARTED', whole: 0 },
    reasoned: {
      script: steps([{ reasoning: 'Hm' }, 'Half', { fault: 'stall' }]),
      until: 'TEXT_MESSAGE_CONTENT',
      whole: 1,
    },
    writing: {
      script: steps({ call: 'crm__find' }, ['Half', { fault: 'stall' }]),
      until: 'TEXT_MESSAGE_CONTENT',
      whole: 2,
    },
    calling: { script: steps(['On it.', { call: 'crm__work' }]), until: 'TOOL_CALL_END', whole: 1 },
  }
  model.script = (request) => cases[request.prompt]?.script(request) ?? 'Back.'
  const cut = []
  for (const [name, { until, whole }] of Object.entries(cases).reverse()) {
    const input = { runId: name, messages: [userMessage(name)] }
    const thread = threadOf(stack)
    const stream = await thread.open(input)
    await stream.until(until)
    await expect.poll(() => calls.length).toBeGreaterThan(0)
    cut.push({ thread, stream, input, whole })
  }
  await stack.restart()

  for (const { thread, stream, input, whole } of cut) {
    const resumed = await (await thread.follow(stream.ids.at(-1))).finish()
    const told = []
    for (const event of stream.events) applyEvent(told, event)
    expect(resumed.ending).toBe('run_interrupted')
    expect(resumed.messages.slice(0, whole + 1)).toEqual([
      ...input.messages,
      ...told.slice(0, whole),
    ])
    expect((await thread.run(input)).ending).toBe('run_interrupted')
    await expect.poll(() => listedIds(stack)).toContain(thread.id)

    const next = await thread.run({ prompt: 'Next' })
    expect(next).toMatchObject({ ending: 'success', text: 'Back.' })
    expect((await thread.messages()).slice(0, -2)).toEqual(resumed.messages)
  }
  expect(calls.map(({ name }) => name)).toEqual(['work', 'find'])
})

test('a new object resumes an ended run, and holds its pause', async () => {
  model.script = steps(['Saving.', { call: 'crm__save' }])
  const thread = threadOf(stack)
  const { events, ids, interrupts } = await thread.run()
  await stack.restart()
  expect(await (await thread.follow(ids[1])).drain()).toEqual(events.slice(2))
  expect((await thread.reload()).interrupts).toEqual(interrupts)
  await thread.run({ messages: [], resume: approve(interrupts[0]) })
  expect(calls).toHaveLength(1)
})

test('an approved call that a restart cut off cannot be approved again', async () => {
  stack.servers.crm.tools = { save: { ...endlessTool, annotations: {} } }
  model.script = steps({ call: 'crm__save' })
  const thread = threadOf(stack)
  const answer = { messages: [], resume: approve((await thread.run()).interrupts[0]) }
  await thread.open(answer)
  await expect.poll(() => calls).toHaveLength(1)
  await stack.restart()
  expect((await thread.refusal(answer)).code).toBe('unknown_interrupt')
  expect((await thread.reload()).ending).toBe('run_interrupted')
  expect(calls).toHaveLength(1)

  await thread.run({ messages: [] })
  expect(model.requests.at(-1).toolResults).toEqual([expect.stringMatching(/may have run/)])
  expect((await thread.messages())[2].metadata.error).toBe('tool_interrupted')
})

test('a restart says which calls may have run, and undoes a retry that sent no write', async () => {
  const bank = stack.servers.bank
  async function retryWith(reply) {
    const thread = threadOf(stack)
    model.script = steps('Good')
    await thread.run({ prompt: 'Go' })
    model.script = steps(reply)
    await (await thread.open({ messages: [] })).until('TOOL_CALL_END')
    return thread
  }
  const [work, save] = [{ call: 'crm__work' }, { call: 'crm__save' }]
  const unsent = await retryWith([work, save])
  const sent = await retryWith([work, save, { call: 'bank__pay' }])
  await expect.poll(() => [calls.length, bank.calls.length]).toEqual([2, 1])
  await stack.restart()

  expect(await unsent.contents()).toEqual(['Go', 'Good'])
  const { messages, ending } = await sent.reload()
  expect(ending).toBe('run_interrupted')
  expect(messages.slice(2).map(({ metadata }) => metadata.error)).toEqual([
    'tool_interrupted',
    'not_run',
    'tool_interrupted',
  ])
})
