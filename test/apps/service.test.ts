import { expect, test } from 'vitest'
import { encodeMetadata } from '../../src/metadata/index.ts'
import { ROUTES, startStack, steps } from '../support/index.ts'
import { storageFolder } from '../thread/storage.ts'
import { approve, endlessTool, threadOf } from '../thread/threads.ts'
import { resources, settings, tools, VIEW } from './view.ts'

const stack = await startStack({
  entry: new URL('hooks.worker.ts', import.meta.url),
  vars: { AUTH: undefined },
  persist: storageFolder(),
  servers: {
    crm: { tools, resources, settings },
    old: { kind: 'legacy-sessions', tools, resources, settings },
    off: { tools, resources },
    other: { tools: { secret: {} }, settings: { apps: true } },
  },
})
const { model } = stack
const { crm, old, off, other } = stack.servers
const metadata = { record: 'r1' }
const FIELDS = { record: 'r1', tenant: 7 }
const audit = () => stack.logs.filter((line) => line.startsWith('audit'))

async function post(path, body, { record = 'r1', user = 'ann' } = {}) {
  const response = await stack.request(path, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'x-user': user },
    body: JSON.stringify({ ...body, context: encodeMetadata({ mcp__record: record }) }),
  })
  const text = await response.text()
  return { status: response.status, ...(text.startsWith('{') && JSON.parse(text)) }
}

/** A thread whose first turn shows a view. */
async function show(server = 'crm') {
  const thread = threadOf(stack, crypto.randomUUID())
  model.script = steps({ call: `${server}__chart` }, 'There.')
  const { events } = await thread.run({ metadata })
  const { messageId } = events.find(({ type }) => type === 'ACTIVITY_SNAPSHOT')
  model.script = () => 'Fine.'
  const callOf = (tool, args = {}) => ({ messageId, tool, args })
  return {
    thread,
    callOf,
    call: (tool, args, who) => post(`/threads/${thread.id}/app-calls`, callOf(tool, args), who),
    run: (tool, args, who) =>
      post(
        `/threads/${thread.id}/runs`,
        {
          threadId: thread.id,
          runId: crypto.randomUUID(),
          messages: [],
          appCall: callOf(tool, args),
        },
        who,
      ),
    /** The interrupt that the thread waits on. */
    async interrupt() {
      const text = await (await stack.request(`/threads/${thread.id}/events`)).text()
      return JSON.parse(text.match(/data: (.*"RUN_FINISHED".*)/)[1]).outcome.interrupts[0]
    },
  }
}

test.each(ROUTES)(
  'through /%s, an app follows its result, and nothing waits for its view',
  async (route) => {
    model.script = steps([{ call: 'crm__chart' }, { call: 'off__chart' }], 'There.')
    const { events, messages } = await stack.run({ route, metadata })
    const [call] = events.filter(({ type }) => type === 'TOOL_CALL_START')

    expect(messages.filter(({ role }) => role === 'activity')).toMatchObject([
      {
        activityType: 'mcp-apps',
        content: { resourceUri: 'ui://chart', serverId: 'crm', toolCallId: call.toolCallId },
      },
    ])
    expect([...crm.reads, ...off.reads]).toEqual([])
    // Where a view shows the data, the model is spared it.
    expect(model.requests[1].toolResults).toEqual(['A chart', 'A chart\n{"bars":[3,0]}'])
    expect(model.requests[0].raw).not.toMatch(/refresh|resources/)
    const declares = (server) => server.received('tools/call')[0].raw.includes('profile=mcp-app')
    expect([crm, off].map(declares)).toEqual([true, false])
  },
)

test('a view is read with _meta, and only that of a permitted tool', async () => {
  const view = (serverId, resourceUri, who) =>
    post('/apps/view', { threadId: 't', serverId, resourceUri }, who)
  expect(await view('crm', 'ui://chart')).toEqual({
    status: 200,
    html: VIEW,
    sandboxUrl: '/apps/sandbox?',
  })
  expect(crm.reads.map((read) => read.metadata)).toEqual([FIELDS])

  const codes = []
  for (const uri of ['ui://denied', 'data://rows', 'ui://missing', 'ui://huge', 'ui://plain'])
    codes.push((await view('crm', uri)).code)
  expect(codes).toEqual(['not_found', 'not_found', ...Array(3).fill('app_unavailable')])
  expect((await view('off', 'ui://chart')).code).toBe('not_found')
  expect((await view('crm', 'ui://chart', { user: 'suspended' })).code).toBe('run_refused')
})

test("the sandbox's policy takes hosts, and nothing wider", async () => {
  const wide = [
    '*',
    'https:',
    'https://*',
    '*.com',
    "'self'",
    'a.test; script-src *',
    'a.test *',
    'a.test,b',
    'a\nb',
  ]
  const hosts = ['https://*.a.test', 'wss://b.test:8443', 'c.test']
  const query = new URLSearchParams([...wide, ...hosts].map((host) => ['connectDomains', host]))
  const policy = (await stack.request(`/apps/sandbox?${query}`)).headers.get(
    'content-security-policy',
  )
  expect(policy).toMatch(/^sandbox allow-scripts allow-forms; default-src 'none';/)
  expect(policy).toContain(`; connect-src ${hosts.join(' ')}; frame-src 'none';`)
})

test("a view's read takes the model's path, and reaches only what its server opens to apps", async () => {
  const { thread, call } = await show()
  const before = await thread.stored()
  expect(await call('refresh', { page: 2 })).toEqual({
    status: 200,
    content: 'Fresh 0',
    metadata: {},
  })
  expect(crm.calls.at(-1)).toMatchObject({
    name: 'refresh',
    arguments: { page: 2 },
    metadata: FIELDS,
  })
  expect((await call('resources/read', { uri: 'data://rows' })).content).toEqual([
    { type: 'text', text: 'a,b' },
  ])
  expect(crm.reads[0].metadata).toEqual(FIELDS)
  await expect.poll(audit).toContain('audit refresh none success')

  for (const tool of ['model_only', 'denied', 'secret', 'other__secret', 'resources/list'])
    expect((await call(tool)).metadata.error).toBe('unknown_tool')
  expect(await call('resolve')).toEqual({ status: 200, needsRun: true })
  expect([crm.calls.length, other.calls.length]).toEqual([2, 0])
  expect(await thread.stored()).toEqual(before)
})

test('a view is refused for other metadata, another user, and a message that is no view', async () => {
  const { thread, call, run } = await show()
  for (const send of [call, run]) {
    expect(await send('refresh', {}, { record: 'r2' })).toMatchObject({
      status: 409,
      code: 'metadata_changed',
    })
    expect((await send('refresh', {}, { user: 'bob' })).status).toBe(404)
  }
  const [{ id: messageId }] = await thread.stored()
  expect(
    (await post(`/threads/${thread.id}/app-calls`, { messageId, tool: 'refresh' })).status,
  ).toBe(404)
  expect(crm.calls).toHaveLength(1)
})

test("a view's write waits for approval, is recorded, and asks no model", async () => {
  const { thread, run, interrupt } = await show()
  await run('resolve', { finding: 'a' })
  expect(crm.calls).toHaveLength(1)
  expect((await run('resolve')).code).toBe('thread_busy')

  const { ending } = await thread.run({
    messages: [],
    resume: approve(await interrupt()),
    metadata,
  })
  expect([ending, model.requests.length]).toEqual(['success', 2])
  expect(crm.calls[1]).toMatchObject({
    name: 'resolve',
    arguments: { finding: 'a' },
    metadata: FIELDS,
  })
  const recorded = [
    {
      toolCalls: [
        { metadata: { tool: 'resolve', fromApp: true, approval: { decision: 'approved' } } },
      ],
    },
    { role: 'tool', content: 'Resolved' },
  ]
  expect((await thread.stored()).slice(-2)).toMatchObject(recorded)
  await expect.poll(audit).toContain('audit resolve approved success')

  // A retry keeps the write and the view, and the model learns of it.
  await thread.run({ messages: [], metadata })
  expect((await thread.stored()).map(({ role }) => role).join()).toBe(
    'user,assistant,tool,activity,assistant,assistant,tool,assistant',
  )
  expect(model.requests[2].raw).toContain('Resolved')
})

test('a message that comes with the approval is answered', async () => {
  const { thread, run, interrupt } = await show()
  await run('resolve')
  await thread.run({ prompt: 'And now?', resume: approve(await interrupt()), metadata })
  expect([crm.calls.length, (await thread.stored()).at(-1).content]).toEqual([2, 'Fine.'])
})

test("a view's calls stay in the thread's legacy session", async () => {
  const { call } = await show('old')
  await call('refresh')
  await call('refresh')
  expect(old.calls.map(({ sessionId }) => sessionId)).toEqual(Array(3).fill(old.calls[0].sessionId))
})

test("a view's pause outlasts a restart, and a write that one cuts off is recorded and not repeated", async () => {
  crm.tools = { ...tools, resolve: { ...tools.resolve, ...endlessTool } }
  const { thread, run, interrupt } = await show()
  await run('resolve')
  await stack.restart()

  const answer = { messages: [], resume: approve(await interrupt()), metadata }
  await thread.open(answer)
  await expect.poll(() => crm.calls).toHaveLength(2)
  await stack.restart()

  expect((await thread.refusal(answer)).code).toBe('unknown_interrupt')
  expect((await thread.run({ prompt: 'Did it work?', metadata })).text).toBe('Fine.')
  expect((await thread.stored()).slice(-4, -2)).toMatchObject([
    { toolCalls: [{ metadata: { tool: 'resolve', fromApp: true } }] },
    { role: 'tool', metadata: { error: 'tool_interrupted' } },
  ])
  expect(crm.calls).toHaveLength(2)
})
