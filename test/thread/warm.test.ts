import { randomUUID } from 'node:crypto'
import { expect, test } from 'vitest'
import { failing, startRig } from '../mcp/rig.ts'
import { readProblem, toContext } from '../support/client.ts'
import { MCP_KINDS, startStack, steps } from '../support/index.ts'
import { readStorage, storageFolder } from './storage.ts'

const { model, withServer } = await startRig()

const warmUp = (client, threadId, body) =>
  client.request(`/threads/${threadId}/warm`, {
    method: 'POST',
    ...(body && { headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) }),
  })

async function newThread(options) {
  const rig = await withServer({ route: 'threads', kind: 'legacy-sessions', ...options })
  const threadId = randomUUID()
  return {
    ...rig,
    threadId,
    warm: (body) => warmUp(rig.client, threadId, body),
    lookUp: (more) => rig.run(['s__lookup'], { threadId, ...more }),
    methods: () => rig.server.requests.map(({ body, method }) => body?.method ?? method),
  }
}

test.each(MCP_KINDS)('after a warm-up, a run sends a %s server only its call', async (kind) => {
  const { server, warm, lookUp, methods } = await newThread({ kind, cacheHint: { ttlMs: 60_000 } })
  expect((await warm()).status).toBe(204)
  expect(model.requests).toEqual([])
  server.reset()
  await lookUp({ metadata: { id: 7 } })
  expect(methods()).toEqual(['tools/call'])
  expect(server.calls[0].metadata).toEqual({ id: 7 })
})

test('it stores nothing, and makes no thread', async () => {
  const persist = storageFolder()
  const stack = await startStack({
    persist,
    servers: { s: { kind: 'legacy-sessions' } },
    vars: { BUDGETS: { userTokensPerDay: 1000 } },
  })
  expect((await warmUp(stack, 't', { context: toContext({ id: 'secret' }) })).status).toBe(204)
  expect(stack.servers.s.sessions.size).toBe(1)
  expect(JSON.stringify(stack.upstreamRequests())).not.toContain('secret')
  expect((await stack.request('/threads/t')).status).toBe(404)
  const ours = Object.keys(readStorage(persist)).filter((table) => !/ __miniflare/.test(table))
  expect(ours).toEqual([])
})

test("many warm-ups open one session, which is that thread's alone, and serves one set of metadata", async () => {
  const { server, warm, lookUp, run } = await newThread()
  model.script = steps({ call: 's__lookup' })
  await Promise.all([warm(), warm(), warm()])
  await warm()
  const [ready, ...others] = server.sessions.keys()
  expect(others).toEqual([])

  await run(['s__lookup'])
  await lookUp({ metadata: { id: 1 } })
  await lookUp({ metadata: { id: 2 } })
  await warm()
  await lookUp({ metadata: { id: 1 } })
  expect(server.calls.map(({ sessionId }) => sessionId === ready)).toEqual([
    false,
    true,
    false,
    true,
  ])
  expect(server.received('initialize')).toHaveLength(3)
})

test('a session waits through a turn that calls no tool, and ends with its thread', async () => {
  const { server, warm, run, threadId, eraseThreads } = await newThread()
  await warm()
  await run([], { threadId })
  expect(server.sessions.size).toBe(1)
  await eraseThreads()
  await expect.poll(() => server.sessions.size).toBe(0)
})

test('a write runs once if the server has forgotten the session meanwhile', async () => {
  const options = { tools: { lookup: { annotations: {} } }, settings: { approval: 'never' } }
  const { server, warm, lookUp } = await newThread(options)
  await warm()
  server.sessions.clear()
  expect((await lookUp()).results).toMatchObject([{ content: 'ok' }])
  expect(server.calls).toHaveLength(1)
})

test('a run waits for a first listing that is under way, in place of its own', async () => {
  const { promise: gate, resolve: release } = Promise.withResolvers()
  const fault = ({ body }) => body?.method === 'tools/list' && gate
  const { server, warm, client, threadId } = await newThread({ fault })
  const warming = warm()
  await expect.poll(() => server.received('tools/list')).toHaveLength(1)
  const prompt = JSON.stringify([{ call: 's__lookup' }])
  const stream = await client.open({ route: 'threads', threadId, prompt })
  release()
  expect((await stream.finish()).results).toMatchObject([{ content: 'ok' }])
  expect((await warming).status).toBe(204)
  expect(server.received('tools/list')).toHaveLength(1)
  expect(server.received('initialize')).toHaveLength(1)
})

test('a server is not asked while a field that it requires is absent', async () => {
  const { server, warm } = await newThread({ settings: { metadata: { require: ['id'] } } })
  await warm()
  expect(server.requests).toEqual([])
  await warm({ context: toContext({ id: 7 }) })
  expect(server.received('tools/list')).toHaveLength(1)
})

test('a server that is down fails no warm-up, and is left no session', async () => {
  const { server, warm } = await newThread({ fault: failing('tools/list', 503) })
  expect((await warm()).status).toBe(204)
  await expect.poll(() => server.sessions.size).toBe(0)
})

test('it is refused as a run would be', async () => {
  const stack = await startStack()
  const context = [{ description: 'mcp__id', value: '{' }]
  expect(await readProblem(await warmUp(stack, 't', { context }))).toMatchObject({ status: 422 })
  const headers = { 'x-client-key': undefined }
  const stranger = await stack.request('/threads/t/warm', { method: 'POST', headers })
  expect(await readProblem(stranger)).toMatchObject({ status: 401 })
})
