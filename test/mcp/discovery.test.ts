import { describe, expect, test } from 'vitest'
import { MCP_KINDS, refusingUrl, ROUTES } from '../support/index.ts'
import {
  answer,
  asEvents,
  asJson,
  flood,
  KINDS_AND_ROUTES,
  newServer,
  on,
  resultOf,
  startRig,
} from './rig.ts'

const { model, connect, withServer } = await startRig({ bodyBytes: 400_000 })
const hasty = await startRig({ discoverySeconds: 2, bodyBytes: 400_000 })
const offered = () => model.requests.at(-1).toolNames
const page = (names, nextCursor) => ({ tools: names.map((name) => ({ name })), nextCursor })

describe.each(KINDS_AND_ROUTES)('a $kind server through /$route', (where) => {
  test('offers every page of its tools, and is asked without metadata', async () => {
    const tools = { a: {}, b: {}, c: {}, d: {}, e: {} }
    const { server, run } = await withServer({ ...where, tools, pageSize: 2 })
    await run([], { metadata: { tenant: 'acme' } })
    expect(offered()).toEqual(['s__a', 's__b', 's__c', 's__d', 's__e'])
    expect(JSON.stringify(server.requests)).not.toContain('acme')
  })

  test('is asked no further when a cursor comes round again', async () => {
    const pages = { first: page(['a'], ''), '': page(['b'], 'x'), x: page(['a', 'c'], '') }
    const fault = on('tools/list', (to, id, { body }) =>
      asJson(to).end(answer(id, pages[body.params?.cursor ?? 'first'])),
    )
    const { server, run } = await withServer({ ...where, fault })
    await run()
    expect(offered()).toEqual(['s__a', 's__b', 's__c'])
    expect(server.received('tools/list')).toHaveLength(3)
  })

  test('keeps the meaning of each schema, and loses only its invalid tools', async () => {
    const schemas = {
      ref: {
        type: 'object',
        properties: { a: { $ref: '#/$defs/a' } },
        $defs: { a: { type: 'string' } },
      },
      choice: {
        type: 'object',
        properties: { a: { oneOf: [{ type: 'string' }, { type: 'null' }] } },
      },
      free: { type: 'object', properties: { a: { type: 'object' } }, additionalProperties: true },
    }
    const tools = [
      ...Object.entries(schemas).map(([name, inputSchema]) => ({ name, inputSchema })),
      { name: 'bare', inputSchema: { type: 'object' }, outputSchema: { $ref: 'nowhere' } },
      { name: 'sloppy', description: 7, annotations: 'none' },
      { name: 'scalar', inputSchema: { type: 'string' } },
      { name: 'listed', inputSchema: [] },
      { name: 7 },
      null,
    ]
    await (await withServer({ ...where, fault: resultOf('tools/list', { tools }) })).run()
    const empty = { type: 'object', properties: {} }
    expect(model.requests[0].body.tools.map((tool) => tool.function.parameters)).toEqual([
      ...Object.values(schemas),
      empty,
      empty,
    ])
  })
})

describe.each(ROUTES)('through /%s', (route) => {
  test('odd and equal names become legal, distinct and stable, and each reaches its tool', async () => {
    const names = [
      'search',
      'files.read',
      'files/read',
      'files_read',
      'größe',
      'x'.repeat(100),
      'x'.repeat(101),
    ]
    const servers = {}
    for (const kind of MCP_KINDS) {
      const tools = Object.fromEntries(
        names.map((name) => [name, { run: () => `${kind} ${name}` }]),
      )
      servers[kind] = await newServer({ kind, tools })
    }
    const { run } = connect(servers, { route })
    await run()
    const known = offered()
    for (const name of known) expect(name).toMatch(/^[A-Za-z_][\w-]{0,63}$/)
    await run(known)
    expect(model.requests.at(-1).toolResults).toEqual(
      MCP_KINDS.flatMap((kind) => names.map((name) => `${kind} ${name}`)),
    )

    servers.modern.tools = { 'files/read': {} }
    await run()
    expect(offered()[0]).toBe(known[2])
  })

  test('servers that fail are named, not waited for again, and used once they are back', async () => {
    const always = (respond) => (_, response) => Boolean(respond(response))
    let cursor = 0
    const faults = {
      hangs: ['timeout', always(() => true)],
      stalls: ['timeout', on('notifications/initialized', () => {})],
      drops: ['unreachable', always((to) => to.destroy())],
      html: [
        'invalid_response',
        always((to) => to.writeHead(200, { 'content-type': 'text/html' }).end('<p>')),
      ],
      broken: ['http_error', always((to) => to.writeHead(502).end())],
      locked: ['unauthorized', always((to) => to.writeHead(401).end())],
      listless: ['invalid_response', resultOf('tools/list', { tools: 'none' })],
      endless: ['too_large', on('tools/list', (to) => flood(asEvents(to), 'x'.repeat(50_000)))],
      paging: [
        'too_large',
        on('tools/list', (to, id) =>
          asJson(to).end(answer(id, page(['t'.repeat(50_000)], `${++cursor}`))),
        ),
      ],
      deep: ['too_large', on('tools/list', (to) => asJson(to).end('['.repeat(100_000)))],
    }
    const servers = { good: await newServer({ kind: 'legacy-stateless' }) }
    for (const [name, [, fault]] of Object.entries(faults)) {
      servers[name] = await newServer({ kind: 'legacy-sessions', fault })
    }
    const refuses = { url: await refusingUrl() }
    const { run } = hasty.connect({ ...servers, refuses }, { route })
    const reasons = ({ notices }) =>
      Object.fromEntries(
        notices('server_unavailable').map(({ server, reason }) => [server, reason]),
      )
    const expected = Object.fromEntries(
      Object.entries(faults).map(([name, [reason]]) => [name, reason]),
    )

    const first = await run(['good__lookup'])
    expect(reasons(first)).toEqual({ ...expected, refuses: 'unreachable' })
    expect(first.results).toMatchObject([{ content: 'ok' }])

    // A run that waited for these servers would now report a timeout for each.
    for (const name of Object.keys(faults)) servers[name].fault = () => gate
    const { promise: gate, resolve: recover } = Promise.withResolvers()
    expect(reasons(await run())).toEqual(reasons(first))

    recover()
    const patiently = { timeout: 15_000, interval: 200 }
    await expect
      .poll(async () => reasons(await run()), patiently)
      .toEqual({ refuses: 'unreachable' })
    expect(hasty.model.requests.at(-1).toolNames).toHaveLength(Object.keys(servers).length)
    await expect
      .poll(() => Object.values(servers).filter(({ sessions }) => sessions.size))
      .toEqual([])
  })
})

test('a list of endless empty pages ends', async () => {
  let cursor = 0
  const fault = on('tools/list', (to, id) => asJson(to).end(answer(id, page([], `${++cursor}`))))
  const { notices } = await (await withServer({ fault })).run()
  expect(notices('server_unavailable')).toHaveLength(1)
  expect(cursor).toBeLessThanOrEqual(251)
})

test('a server that goes down while its list is cached is reported by the next run', async () => {
  const { server, run } = await withServer({ kind: 'legacy-stateless' })
  await run()
  await server.close()
  expect((await run(['s__lookup'])).results).toMatchObject([
    { metadata: { error: 'tool_connection_lost' } },
  ])
  expect((await run()).notices('server_unavailable')).toEqual([
    { server: 's', reason: 'unreachable' },
  ])
})

test('a server without tools is asked again when its list expires', async () => {
  const fault = resultOf('server/discover', {
    supportedVersions: ['2026-07-28'],
    capabilities: {},
    ttlMs: 0,
    cacheScope: 'public',
  })
  const { server, run } = await withServer({ fault, settings: { toolsTtlSeconds: 0 } })
  expect((await run()).notices('server_unavailable')).toEqual([])
  expect(offered()).toEqual([])
  server.fault = undefined
  await run()
  expect(offered()).toEqual(['s__lookup'])
})
