import { describe, expect, test } from 'vitest'
import { MCP_KINDS, ROUTES } from '../support/index.ts'
import { KINDS_AND_ROUTES, resultOf, startRig } from './rig.ts'

const { model, withServer } = await startRig()
const offered = () => model.requests.at(-1).toolNames
const toolNamed = (start) => offered().find((name) => name.startsWith(start))

describe.each(ROUTES)('through /%s', (route) => {
  test.each([
    [{ allow: ['a', 'b.x'] }, 2],
    [{ deny: ['c'] }, 2],
    [{ allow: ['a', 'c'], deny: ['c'] }, 1],
    [{ allow: [] }, 0],
    [{ deny: ['s__c'] }, 2],
    [{ deny: ['mcp__s__c'] }, 2],
    [{ deny: ['*__c', 'other__a'] }, 2],
    [{ allow: ['s__*'], deny: ['c*'] }, 2],
    [{ allow: ['s__a', '*.x'] }, 2],
    [{ allow: ['*'], deny: ['s__b_x_*', '*c*'] }, 1],
    [{ allow: ['s*'] }, 0],
    [{ deny: ['*'] }, 0],
  ])('tools: %j offers %i, and the others cannot be called', async (tools, count) => {
    const all = { a: {}, 'b.x': {}, c: {} }
    const { server, run } = await withServer({ route, tools: all, settings: { tools } })
    expect((await run(['s__c'])).results).toMatchObject([{ metadata: { error: 'unknown_tool' } }])
    expect(offered()).toEqual(['s__a', expect.stringMatching(/^s__b_x_/)].slice(0, count))
    expect(server.calls).toEqual([])
  })

  test('metadata: only allowed fields go, and a server that lacks one is not even asked', async () => {
    const settings = {
      metadata: { allow: ['tenant', 'page'], require: ['tenant'] },
      resources: true,
    }
    const { server, run } = await withServer({ route, settings })
    const without = await run(['s__lookup'], { metadata: { page: 1 } })
    expect(without.results).toMatchObject([{ metadata: { error: 'unknown_tool' } }])
    expect([offered(), server.requests, without.notices('server_unavailable')]).toEqual([
      [],
      [],
      [],
    ])

    await run(['s__lookup'], { metadata: { tenant: null, other: 2 } })
    expect(server.calls.map(({ metadata }) => metadata)).toEqual([{ tenant: null }])
  })
})

describe.each(KINDS_AND_ROUTES)('a $kind server through /$route', (where) => {
  test('resources: reads carry the metadata of their own run, and lists none', async () => {
    const resources = { 'note://1': 'First note' }
    const { server, run } = await withServer({ ...where, resources, settings: { resources: true } })
    await run()
    const read = (uri) => ({ call: toolNamed('s__resources_read'), args: { uri } })
    const calls = [toolNamed('s__resources_list'), read('note://1'), read('note://2'), read(7)]
    for (const tenant of ['acme', 'zenith']) await run(calls, { metadata: { tenant } })

    expect(model.requests.at(-1).toolResults).toEqual([
      '{"resources":[{"uri":"note://1","name":"note://1"}]}',
      'First note',
      expect.stringMatching(/^Error \(tool_error\).*No such resource/),
      expect.stringMatching(/^Error \(invalid_arguments\)/),
    ])
    expect(server.reads.map(({ metadata }) => metadata.tenant)).toEqual([
      'acme',
      'acme',
      'zenith',
      'zenith',
    ])
    const others = server.requests.filter(({ body }) => body?.method !== 'resources/read')
    expect(JSON.stringify(others)).not.toMatch(/acme|zenith/)
  })

  test('gets the traceparent of the request, and offers no resources unasked', async () => {
    const traceparent = `00-${'a1'.repeat(16)}-${'b2'.repeat(8)}-01`
    const { server, run } = await withServer({ ...where, resources: {} })
    await run(['s__lookup'], { headers: { traceparent } })
    await run(['s__lookup'])
    expect(server.calls.map(({ metadata }) => metadata)).toEqual([{ traceparent }, {}])
    expect(offered()).toEqual(['s__lookup'])
  })
})

describe.each(ROUTES)('a second run through /%s', (route) => {
  const hour = { ttlMs: 3_600_000, cacheScope: 'private' }
  test.each([
    ['modern', undefined, undefined, ['tools/list']],
    ['modern', hour, undefined, []],
    ['modern', hour, 0, ['tools/list']],
    ['modern', undefined, 600, []],
    ['legacy-stateless', undefined, undefined, []],
    ['legacy-stateless', undefined, 0, ['tools/list']],
    ['legacy-sessions', undefined, undefined, []],
  ])(
    'of a %s server with hint %j and toolsTtlSeconds %s asks for %j',
    async (kind, cacheHint, toolsTtlSeconds, asked) => {
      const { server, run } = await withServer({
        kind,
        route,
        cacheHint,
        settings: { toolsTtlSeconds },
      })
      await run()
      await expect.poll(() => server.sessions.size).toBe(0)
      server.reset()
      await run(['s__lookup'])
      const handshake =
        kind === 'legacy-sessions' ? ['initialize', 'notifications/initialized'] : []
      expect(server.requests.flatMap(({ body }) => body?.method ?? [])).toEqual([
        ...asked,
        ...handshake,
        'tools/call',
      ])
    },
  )
})

test.each(MCP_KINDS)('the list of a %s server is asked for again once it expires', async (kind) => {
  const expiry =
    kind === 'modern' ? { cacheHint: { ttlMs: 100 } } : { settings: { toolsTtlSeconds: 0.1 } }
  const { server, run } = await withServer({ kind, ...expiry })
  await run()
  server.tools = { newer: {} }
  await expect.poll(() => run().then(offered)).toEqual(['s__newer'])
})

test("deny covers the resource tools too, and an editor's auto-approval waives nothing", async () => {
  const settings = { resources: true, tools: { deny: ['resources/*'] }, autoApprove: ['save'] }
  const { server, run } = await withServer({ tools: { save: { annotations: {} } }, settings })
  expect((await run(['s__save'])).ending).toBe('interrupt')
  expect([offered(), server.calls]).toEqual([['s__save'], []])
})

test.each([true, undefined])(
  "with instructions: %s, the model gets a server's own",
  async (instructions) => {
    const found = { supportedVersions: ['2026-07-28'], capabilities: { tools: {} } }
    const fault = resultOf('server/discover', { ...found, instructions: 'Search first.' })
    const { run } = await withServer({ fault, settings: { instructions } })
    for (const route of ROUTES) {
      await run([], { route })
      expect(model.requests.at(-1).raw.includes('Search first.')).toBe(Boolean(instructions))
    }
  },
)

test('a modern server gets the arguments that it asks for as headers too', async () => {
  const properties = { region: { type: 'string', 'x-mcp-header': 'Region' } }
  const { server, run } = await withServer({
    tools: { find: { inputSchema: { type: 'object', properties } } },
  })
  await run([{ call: 's__find', args: { region: 'north' } }])
  expect(server.received('tools/call')).toMatchObject([
    { headers: { 'mcp-param-region': 'north' } },
  ])
})

test.each(MCP_KINDS)(
  'odd resources of a %s server spoil no others, and show no _meta',
  async (kind) => {
    const _meta = { hidden: true }
    const faults = [
      resultOf('resources/list', {
        resources: [{ uri: 'a://1', name: 7, _meta }, null],
        nextCursor: 'n',
        _meta,
      }),
      resultOf('resources/templates/list', {
        resourceTemplates: [{ uriTemplate: 'a://{id}', _meta }],
      }),
      resultOf('resources/read', { contents: [{ text: 'One', _meta }, { _meta }], _meta }),
    ]
    const fault = (...exchange) => faults.some((one) => one(...exchange))
    const { run } = await withServer({ kind, fault, settings: { resources: true } })
    await run()
    await run([
      toolNamed('s__resources_list'),
      { call: toolNamed('s__resources_read'), args: { uri: 'a://1' } },
    ])
    expect(model.requests.at(-1).toolResults).toEqual([
      '{"resources":[{"uri":"a://1"},{}],"nextCursor":"n","resourceTemplates":[{"uriTemplate":"a://{id}"}]}',
      expect.stringMatching(/^One\n\[.*cannot be shown\.\]$/),
    ])
  },
)
