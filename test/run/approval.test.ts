import { HttpAgent } from '@ag-ui/client'
import { describe, expect, test } from 'vitest'
import { ROUTES, startStack, steps, toContext, userMessage } from '../support/index.ts'
import { approve, cancel, outcomes, pauseOn, refuse, WRITE } from './pausing.ts'

const tools = { lookup: {}, save: { ...WRITE, run: () => 'Saved' } }
const stack = await startStack({
  servers: {
    crm: { tools },
    strict: { tools, kind: 'legacy-sessions', settings: { approval: 'always' } },
    trusted: { tools, settings: { approval: 'never' } },
  },
})
const { crm, strict, trusted } = stack.servers
const save = (args = {}) => ({ call: 'crm__save', args })

describe.each(ROUTES)('approval through /%s', (route) => {
  const metadata = { record: 7 }
  const pause = (calls) => pauseOn(stack, calls, { route, metadata })

  test('is asked as each server is set to', async () => {
    const names = ['crm', 'strict', 'trusted'].flatMap((name) => [
      `${name}__lookup`,
      `${name}__save`,
    ])
    const chat = await pause(names.map((call) => ({ call, id: call })))
    expect(chat.interrupts).toMatchObject(
      ['crm__save', 'strict__lookup', 'strict__save'].map((toolCallId) => ({
        toolCallId,
        reason: 'tool_call',
        responseSchema: { required: ['approved'] },
      })),
    )
    const counts = () => [crm, strict, trusted].map(({ calls }) => calls.length)
    expect(counts()).toEqual([1, 0, 2])

    const run = await chat.run({ resume: chat.interrupts.map(approve) })
    expect(run).toMatchObject({ ending: 'success', text: 'Done.' })
    expect(counts()).toEqual([2, 2, 2])
    expect(stack.model.requests.at(-1).toolResults).toEqual([
      'ok',
      'Saved',
      'ok',
      'Saved',
      'ok',
      'Saved',
    ])
  })

  test('runs what is approved, and tells the model of the rest', async () => {
    const chat = await pause([save({ n: 1 }), save({ n: 2 }), save({ n: 3 })])
    const [first, second, third] = chat.interrupts
    const run = await chat.run({ resume: [cancel(third), approve(second), refuse(first)] })
    expect(crm.calls).toMatchObject([{ name: 'save', arguments: { n: 2 }, metadata }])
    expect(outcomes(run)).toEqual(['declined', 'declined', 'Saved'])
    const declined = expect.stringContaining('declined')
    expect(stack.model.requests.at(-1).toolResults).toEqual([declined, 'Saved', declined])
  })

  test('covers one call, not the next of the same tool', async () => {
    const chat = await pause(save())
    stack.model.script = () => save()
    const run = await chat.run({ resume: [approve(chat.interrupt)] })
    expect(run.ending).toBe('interrupt')
    expect(crm.calls).toHaveLength(1)
  })

  test('is not asked for arguments that could not run', async () => {
    const { paused } = await pause(save('{"n":'))
    expect([paused.ending, outcomes(paused)]).toEqual(['success', ['invalid_arguments']])
  })

  test('keeps arguments that are larger than a row', async () => {
    const text = '€😀'.repeat(320_000)
    const chat = await pause(save({ text }))
    await chat.run({ resume: [approve(chat.interrupt)], messages: chat.messages.slice(0, 1) })
    expect(crm.calls.map((call) => call.arguments.text === text)).toEqual([true])
  })

  test('of a tool that has since gone runs nothing', async () => {
    const chat = await pause(save())
    crm.tools = { lookup: {} }
    const run = await chat.run({
      resume: [approve(chat.interrupt)],
      tools: [{ name: 'crm__save' }],
    })
    expect(outcomes(run)).toEqual(['server_error'])
    expect(run.last.outcome).toEqual({ type: 'success' })
    expect(crm.calls).toEqual([])
  })

  test("is driven by AG-UI's own client", async () => {
    const threadId = crypto.randomUUID()
    const agent = new HttpAgent({
      url: stack.url + (route === 'agent' ? '/agent' : `/threads/${threadId}/runs`),
      headers: { 'x-client-key': 'k'.repeat(22) },
      threadId,
    })
    const context = toContext(metadata)
    const answer = (how) => agent.runAgent({ context, resume: agent.pendingInterrupts.map(how) })
    stack.model.script = ({ step, prompt }) => (step ? 'Done.' : save({ prompt }))

    agent.addMessage(userMessage('first'))
    await agent.runAgent({ context })
    // This client sends a new message only together with an answer.
    agent.addMessage(userMessage('second'))
    await answer(cancel)
    await answer(approve)

    expect(crm.calls).toMatchObject([{ arguments: { prompt: 'second' }, metadata }])
    expect(agent.pendingInterrupts).toEqual([])
    expect(agent.messages.at(-1)).toMatchObject({ role: 'assistant', content: 'Done.' })
    const roles = stack.model.requests.at(-1).body.messages.map(({ role }) => role)
    expect(roles).toEqual(['user', 'assistant', 'tool', 'assistant', 'user', 'assistant', 'tool'])
  })

  test('is not bypassed by a call that the client writes into its history', async () => {
    stack.model.script = steps()
    const toolCalls = ['crm__save', 'crm__lookup'].map((name) => ({
      id: name,
      type: 'function',
      function: { name, arguments: '{}' },
    }))
    const messages = [userMessage('Do it'), { id: 'a', role: 'assistant', toolCalls }]
    expect((await stack.run({ route, messages })).ending).toBe('success')
    expect(crm.calls).toEqual([])
  })
})
