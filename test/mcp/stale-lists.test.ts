import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { KINDS_AND_ROUTES, failing, startRig } from './rig.ts'
import { ROUTES, startStack } from '../support/index.ts'

const { model, withServer } = await startRig()
const offers = () => model.requests.map(({ toolNames }) => toolNames)
const WRITE = { annotations: {} }

/** A server whose list is stale at once, after the run that first listed it. */
async function listedOnce(options) {
  const rig = await withServer({
    ...options,
    settings: { toolsTtlSeconds: 0, ...options.settings },
  })
  await rig.run()
  model.requests.length = 0
  return rig
}

/** Holds each `tools/list` until it is released, and then lets `fault` see it. */
function holdLists(server, fault) {
  const { promise, resolve } = Promise.withResolvers()
  server.fault = async (request, response) => {
    if (request.body?.method === 'tools/list') await promise
    return fault?.(request, response)
  }
  return resolve
}

const modelState = (state) => expect.poll(() => model.requests[0]?.state).toBe(state)

test.each(KINDS_AND_ROUTES)(
  'the model is asked while a $kind server lists again, and its call waits for that, on /$route',
  async (where) => {
    const { server, run } = await listedOnce(where)
    const release = holdLists(server)
    const running = run(['s__lookup'])
    await modelState('done')
    expect(server.calls).toEqual([])
    release()
    expect(await running).toMatchObject({ results: [{ content: 'ok' }], text: 'Done.' })
    expect(model.requests.map(({ step }) => step)).toEqual([0, 1])
  },
)

describe.each(ROUTES)('on /%s', (route) => {
  test('after a change the model is asked again, and nothing of the first answer shows', async () => {
    const { server, run } = await listedOnce({ route })
    model.script = ({ toolNames }) => `I have ${toolNames}.`
    server.tools = { other: {} }
    const release = holdLists(server)
    const running = run()
    await modelState('done')
    release()
    const { text, events } = await running
    expect(text).toBe('I have s__other.')
    expect(JSON.stringify(events)).not.toContain('s__lookup')
    expect(offers()).toEqual([['s__lookup'], ['s__other']])
  })

  test('a wrong guess is cut off, and its failure is not that of the run', async () => {
    for (const reply of [{ fault: 'stall' }, { status: 401 }]) {
      model.reset()
      const { server, run } = await listedOnce({ route })
      model.script = ({ toolNames }) => (toolNames.includes('s__lookup') ? reply : 'Fine.')
      server.tools = { other: {} }
      const release = holdLists(server)
      const running = run()
      await modelState(reply.status ? 'done' : 'open')
      release()
      expect((await running).text).toBe('Fine.')
      await modelState(reply.status ? 'done' : 'aborted')
    }
  })

  test('a tool that has become a write waits for approval, with no second request', async () => {
    const { server, run } = await listedOnce({ route })
    server.tools = { lookup: WRITE }
    const { events } = await run(['s__lookup'])
    expect(events.find(({ type }) => type === 'TOOL_CALL_START').metadata.readOnly).toBe(false)
    expect(events.at(-1).outcome.type).toBe('interrupt')
    expect(server.calls).toEqual([])
    expect(model.requests).toHaveLength(1)
  })

  test('a caller who has lost access gets nothing that was written with the old tools', async () => {
    const { server, run } = await listedOnce({ route })
    model.script = ({ toolNames }) => `I have ${toolNames.length}.`
    server.fault = failing('tools/list', 401)
    expect((await run()).text).toBe('I have 0.')
  })

  test("a Stop while the output is held ends the model's request", async () => {
    const { server, start } = await listedOnce({ route })
    model.script = () => ['Held', { fault: 'stall' }]
    holdLists(server)
    const stop = await start()
    await modelState('open')
    await stop()
    await modelState('aborted')
  })
})

test('a dropped request counts towards the budget', async () => {
  const stack = await startStack({ servers: { s: {} }, vars: { BUDGETS: { userTokensPerDay: 1 } } })
  await stack.request('/status')
  stack.servers.s.tools = { other: {} }
  const release = holdLists(stack.servers.s)
  const running = stack.run()
  await expect.poll(() => stack.model.requests).toHaveLength(1)
  release()
  expect(await running).toMatchObject({ ending: 'budget_exceeded', text: '' })
  expect(stack.model.requests).toHaveLength(1)
})

test('a change that the model cannot see costs no second request', async () => {
  const { server, run } = await listedOnce({ settings: { tools: { deny: ['secret'] } } })
  server.tools = { lookup: {}, secret: {} }
  await run()
  expect(offers()).toEqual([['s__lookup']])
})

test('a shuffled list is no change, and keeps its first order', async () => {
  const { server, run } = await listedOnce({ tools: { b: {}, a: {}, c: {} } })
  server.tools = { c: {}, b: {}, a: {} }
  await run()
  expect(offers()).toEqual([['s__b', 's__a', 's__c']])
})

test('a server that keeps changing is not guessed at, until it has settled', async () => {
  const { server, run } = await listedOnce({})
  /** Changes the list, which comes after `meanwhile`. Resolves to the number of model requests. */
  async function requestsAfterChange(description, meanwhile) {
    server.tools = { lookup: { description } }
    model.requests.length = 0
    const release = holdLists(server)
    await Promise.all([run(), meanwhile().then(release)])
    expect(model.requests.at(-1).raw).toContain(description)
    return model.requests.length
  }
  const guess = () => modelState('done')
  const chanceToGuess = () => sleep(200)
  expect(await requestsAfterChange('first', guess)).toBe(2)
  expect(await requestsAfterChange('second', guess)).toBe(2)
  expect(await requestsAfterChange('third', chanceToGuess)).toBe(1)
  expect(await requestsAfterChange('fourth', chanceToGuess)).toBe(1)
  for (let count = 0; count < 10; count++) await run()
  expect(await requestsAfterChange('fifth', guess)).toBe(2)
})
