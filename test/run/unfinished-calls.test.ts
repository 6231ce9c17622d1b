import { describe, expect, test } from 'vitest'
import { ROUTES, startStack, steps, userMessage } from '../support/index.ts'
import { never } from '../mcp/rig.ts'
import { approve, asksForName, outcomes, pauseOn, WRITE } from './pausing.ts'

const stack = await startStack({
  servers: {
    crm: { tools: { lookup: {}, save: WRITE, pay: { ...WRITE, run: never }, ask: asksForName } },
    old: { kind: 'legacy-sessions', settings: { toolsTtlSeconds: 600 } },
  },
})
const { model } = stack
const { crm, old } = stack.servers
const toldModel = () =>
  model.requests
    .at(-1)
    .body.messages.flatMap(({ role, content }) => (role === 'tool' ? content : []))
const stop = ({ threadId }) => stack.request(`/threads/${threadId}/stop`, { method: 'POST' })

async function goOn(chat) {
  model.script = () => 'Fine.'
  chat.messages.push(userMessage('Never mind'))
  return chat.run()
}

describe('after Stop', () => {
  const route = 'threads'

  test('an approved write that was sent may have run, for the user and the model', async () => {
    const chat = await pauseOn(stack, { call: 'crm__pay' }, { route })
    const stream = await stack.open(chat.request({ resume: [approve(chat.interrupt)] }))
    await expect.poll(() => crm.calls).toHaveLength(1)
    await stop(chat)
    const stopped = await stream.finish()
    expect([stopped.ending, outcomes(stopped)]).toEqual(['cancelled', ['tool_interrupted']])
    await goOn(chat)
    expect(toldModel()).toEqual([expect.stringMatching(/tool_interrupted.*may have run/)])
  })

  test('a call that waited for a handshake or for approval did not run, and is never sent', async () => {
    await stack.run()
    const { promise: gate, resolve: open } = Promise.withResolvers()
    old.reset()
    old.fault = ({ body }) => body?.method === 'initialize' && gate
    model.script = steps([{ call: 'old__lookup' }, { call: 'crm__save' }])
    const threadId = crypto.randomUUID()
    const stream = await stack.open({ route, threadId })
    await stream.until('TOOL_CALL_END')
    await expect.poll(() => old.received('initialize')).toHaveLength(1)
    await stop({ threadId })
    expect(outcomes(await stream.finish())).toEqual(['not_run', 'not_run'])
    open()
    await expect.poll(() => old.requests.at(-1).method).toBe('DELETE')
    expect([old.calls, crm.calls]).toEqual([[], []])
  })
})

describe.each(ROUTES)('through /%s', (route) => {
  test("a model's failure leaves its server calls not run, and its page calls unanswered", async () => {
    const calls = [{ call: 'crm__lookup', id: 'whole' }, { call: 'scroll' }]
    const half = { call: 'crm__save', id: 'half', args: '{"n":' }
    model.script = () => [...calls, half, { fault: 'end' }]
    const run = await stack.run({ route, tools: [{ name: 'scroll' }] })
    expect(run.ending).toBe('model_stream_cut')
    expect(run.results.map(({ toolCallId, metadata }) => [toolCallId, metadata])).toEqual([
      ['whole', { error: 'not_run' }],
      ['half', { error: 'not_run' }],
    ])
    expect(crm.calls).toEqual([])
  })

  test('a message in place of an approval tells the model that the call did not run', async () => {
    const run = await goOn(await pauseOn(stack, { call: 'crm__save' }, { route }))
    expect(toldModel()).toEqual([expect.stringMatching(/not_run.*did not run/)])
    if (route === 'agent') expect(outcomes(run)).toEqual(['not_run'])
  })

  test('a message in place of a form does not, as its tool has had the call', async () => {
    await goOn(await pauseOn(stack, { call: 'crm__ask' }, { route }))
    expect(toldModel()).toEqual([expect.stringContaining('tool_interrupted')])
  })
})

test('a write whose answer was lost is not said to have not run', async () => {
  const chat = await pauseOn(stack, { call: 'crm__save' }, {})
  await stack.run(chat.request({ resume: [approve(chat.interrupt)] }))
  expect((await goOn(chat)).results).toEqual([])
  expect(toldModel()).toEqual([expect.stringMatching(/may (or may not )?have run/)])
})

test('strangers with no key, one thread id and one call id cancel only their own approval', async () => {
  const options = { threadId: 't1', headers: { 'x-client-key': undefined } }
  const pause = () => pauseOn(stack, { call: 'crm__save', id: 'call_0' }, options)
  const [stays, leaves] = [await pause(), await pause()]
  expect(outcomes(await goOn(leaves))).toEqual(['not_run'])
  const late = await leaves.refusal({ resume: [approve(leaves.interrupt)] })
  expect(late.code).toBe('unknown_interrupt')
  expect(outcomes(await stays.run({ resume: [approve(stays.interrupt)] }))).toEqual(['ok'])
})
