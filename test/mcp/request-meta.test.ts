import { describe, expect, test } from 'vitest'
import { approve } from '../run/pausing.ts'
import { ROUTES, startStack, steps, userMessage } from '../support/index.ts'

const stack = await startStack({
  entry: new URL('request-meta.worker.ts', import.meta.url),
  vars: { AUTH: undefined, REGION: 'eu' },
  servers: {
    crm: {
      tools: { 'find.one': {}, lookup: {}, save: { annotations: {} } },
      resources: { 'note://1': 'A note' },
      settings: { resources: true },
    },
    old: { kind: 'legacy-sessions' },
    narrow: { settings: { metadata: { allow: ['account', 'tenant'] } } },
  },
})
const { crm, old, narrow } = stack.servers
const TRACEPARENT = '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01'

const call = (server, args = {}) => ({ call: `${server}__lookup`, args })
const returning = (value) => ({ hook: 'return', value })
const logged = (start) => stack.logs.filter((line) => line.startsWith(start))
const toolLike = (pattern) => (request) => request.toolNames.find((name) => pattern.test(name))

describe.each(ROUTES)('requestMeta through /%s', (route) => {
  /** Runs one step with these calls. */
  function run(calls, options = {}) {
    stack.model.script = steps(calls)
    return stack.run({ route, metadata: { account: 'acct-77' }, ...options })
  }

  /** Runs one call of a tool whose name the service made up. */
  function runFound(findName, args, options) {
    stack.model.script = (request) => (request.step ? 'Done.' : { call: findName(request), args })
    return stack.run({ route, ...options })
  }

  test("gets the request by the server's own names, and the run's context", async () => {
    await runFound(toolLike(/find/), { q: 1 }, { metadata: { account: 7 } })
    expect(crm.calls.map(({ metadata }) => metadata)).toEqual([
      {
        seen: {
          request: { method: 'tools/call', serverId: 'crm', toolName: 'find.one', args: { q: 1 } },
          metadata: { account: 7 },
          user: 'user-1',
          region: 'eu',
        },
      },
    ])
  })

  test('is called once for each call, and never for discovery', async () => {
    await run([call('crm'), call('crm'), call('old')], { runId: 'counted-run' })
    await expect.poll(() => stack.logs.join()).toContain('counted-run')
    expect(logged('hook')).toEqual(Array(3).fill('hook tools/call'))
    expect(JSON.stringify(crm.received('tools/list'))).not.toContain('seen')
  })

  test('is called for a resource read', async () => {
    await runFound(toolLike(/resources_read/), { uri: 'note://1' })
    expect(crm.reads.map(({ metadata }) => metadata.seen.request)).toEqual([
      { method: 'resources/read', serverId: 'crm', uri: 'note://1' },
    ])
  })

  test('is called when an approved call executes, not when the model asks', async () => {
    const turn = { threadId: crypto.randomUUID(), messages: [userMessage('Save it')] }
    const paused = await run({ call: 'crm__save', args: { hook: 'clock' } }, turn)
    const approvedAt = Date.now()
    await run([], {
      ...turn,
      runId: 'resumed-run',
      messages: [...turn.messages, ...paused.messages],
      resume: [
        { interruptId: paused.interrupts[0].id, status: 'resolved', payload: { approved: true } },
      ],
    })
    expect(crm.calls).toHaveLength(1)
    expect(crm.calls[0].metadata.now).toBeGreaterThanOrEqual(approvedAt)
    await expect.poll(() => stack.logs.join()).toContain('resumed-run')
    expect(logged('hook')).toHaveLength(1)
  })

  test('leaves the digits of a long integer alone, through an approval too', async () => {
    const args = '{"id":1915883588174806058,"more":[-9007199254740993,1e999,6.02e+23]}'
    const turn = { threadId: crypto.randomUUID(), messages: [userMessage('Save it')] }
    const { interrupts } = await run([call('old', args), { call: 'crm__save', args }], turn)
    await run([], { ...turn, resume: interrupts.map(approve) })
    for (const server of [old, crm]) {
      const [{ raw }] = server.received('tools/call')
      expect(raw).toContain(`"arguments":${args}`)
      // What the hook was given, and passed on.
      expect(raw).toContain(`"args":${args}`)
    }
  })

  test('may be async, and what it returns replaces the metadata', async () => {
    await run([call('crm', { hook: 'wait' }), call('old', returning({ a: [null] }))])
    expect([crm.calls[0].metadata, old.calls[0].metadata]).toEqual([{ late: true }, { a: [null] }])
  })

  test("undefined leaves only the protocol's own keys", async () => {
    await run([call('crm', returning(undefined)), call('old', returning(undefined))])
    expect([crm.calls[0].metadata, old.calls[0].metadata]).toEqual([{}, {}])
    expect(crm.received('tools/call')[0].body.params._meta).toMatchObject({
      'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    })
  })

  test('keys that MCP reserves are removed', async () => {
    const kept = { 'com.example/mcp': 1, 'com.example.mcp/a': 2, 'io.mcpx/a': 3, 'io.mcp': 4 }
    const forged = {
      ...kept,
      progressToken: 'forged',
      'io.modelcontextprotocol/protocolVersion': 'forged',
      'dev.mcp/a': 'forged',
      'org.modelcontextprotocol.api/a': 'forged',
      'com.mcp.tools/a': 'forged',
    }
    await run([call('crm', returning(forged)), call('old', returning(forged))])
    for (const server of [crm, old]) {
      expect(server.calls[0].metadata).toEqual(kept)
      expect(JSON.stringify(server.received('tools/call')[0].body.params._meta)).not.toContain(
        'forged',
      )
    }
  })

  test('sees only the fields that the server allows, and may add others', async () => {
    const headers = { 'x-pins': '{"tenant":"t1","role":"admin"}' }
    await run(call('narrow'), { headers, metadata: { account: 1, other: 2 } })
    const { seen, ...rest } = narrow.calls[0].metadata
    expect(seen.metadata).toEqual({ account: 1, tenant: 't1' })
    expect(rest).toEqual({ tenant: 't1' })
  })

  test('can neither drop nor change a pin or the traceparent', async () => {
    const headers = { 'x-pins': '{"tenant":"t1"}', traceparent: TRACEPARENT }
    const changed = returning({ tenant: 't2', traceparent: 'forged' })
    await run([call('crm', returning(undefined)), call('crm', changed)], { headers })
    const written = { tenant: 't1', traceparent: TRACEPARENT }
    expect(crm.calls.map(({ metadata }) => metadata)).toEqual([written, written])
  })

  test('changing its argument changes no pin and no later call', async () => {
    const filter = { active: true }
    stack.model.script = steps(call('crm', { hook: 'mutate' }), call('crm'))
    await stack.run({ route, headers: { 'x-pins': JSON.stringify({ filter }) } })
    expect(crm.calls[0].metadata).toEqual({ filter, extra: true })
    expect(crm.calls[1].metadata.seen.metadata).toEqual({ filter })
  })

  test.each(['throw', 'reject'])(
    'a %s fails that call alone, and goes whole to onError',
    async (hook) => {
      const { ending, results, events } = await run([
        call('crm', { hook }),
        call('crm', returning({})),
      ])
      expect(ending).toBe('success')
      expect(results.map(({ metadata }) => metadata?.error).toSorted()).toEqual([
        'request_meta_failed',
        undefined,
      ])
      expect(crm.received('tools/call')).toHaveLength(1)
      expect(stack.model.requests[1].toolResults).toEqual([
        expect.stringContaining('request_meta_failed'),
        'ok',
      ])
      expect(JSON.stringify([events, stack.model.requests])).not.toMatch(/acct-77|No access/)
      await expect.poll(() => logged('onError')).toEqual(['onError No access to acct-77 42'])
      expect(stack.logs.filter((line) => line.includes('acct-77'))).toHaveLength(1)
    },
  )

  test('a throw fails a resource read too', async () => {
    const options = { metadata: { denyReads: true } }
    const { results } = await runFound(toolLike(/resources_read/), { uri: 'note://1' }, options)
    expect(results).toMatchObject([{ metadata: { error: 'request_meta_failed' } }])
    expect(crm.received('resources/read')).toEqual([])
  })

  test("a ToolError's message reaches the model and the client", async () => {
    const { results } = await run(call('crm', { hook: 'explain' }))
    const content = 'Error (request_meta_failed): Pick an assessment first.'
    expect(results).toMatchObject([{ content }])
    expect(stack.model.requests[1].toolResults).toEqual([content])
    expect(crm.received('tools/call')).toEqual([])
  })

  test('a result with no JSON form fails the call, and nothing is sent', async () => {
    const { results } = await run(call('crm', { hook: 'bigint' }))
    expect(results).toMatchObject([{ metadata: { error: 'request_meta_failed' } }])
    expect(crm.received('tools/call')).toEqual([])
  })
})
