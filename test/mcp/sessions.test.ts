import { request as forward } from 'node:http'
import { describe, expect, test } from 'vitest'
import { closeAfterwards, MCP_KINDS, ROUTES, serve } from '../support/index.ts'
import { asJson, newServer, on, startRig } from './rig.ts'

const { stack, model, connect, withServer } = await startRig()
const kind = 'legacy-sessions'
const OK = { content: 'ok' }

/** One address whose server can be swapped, as in a deploy. */
async function deployment(first) {
  const slot = { server: first }
  const proxy = await serve((incoming, response) => {
    const { method, headers } = incoming
    const upstream = forward(slot.server.url, { method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    )
    incoming.pipe(upstream.on('error', () => response.destroy()))
  })
  return Object.assign(slot, closeAfterwards(proxy))
}

/** Makes the server lose its sessions when the first request of this method comes. */
function forgetAt(server, method, status) {
  let lost
  server.fault = ({ body, headers }, response) => {
    const session = headers['mcp-session-id']
    if (body?.method === method) lost ??= session
    if (!session || session !== lost) return false
    server.sessions.delete(lost)
    return Boolean(response.writeHead(status).end())
  }
}

describe.each(ROUTES)('through /%s', (route) => {
  test.each([404, 400])(
    'parallel calls to a session lost with %i share one new one',
    async (status) => {
      const { server, run, eraseThreads } = await withServer({ kind, route })
      forgetAt(server, 'tools/call', status)
      expect((await run(['s__lookup', 's__lookup', 's__lookup'])).results).toMatchObject([
        OK,
        OK,
        OK,
      ])
      expect(server.received('initialize')).toHaveLength(2)
      expect(server.calls).toHaveLength(3)
      await eraseThreads()
      await expect.poll(() => server.sessions.size).toBe(0)
    },
  )

  test('a session lost during discovery is replaced', async () => {
    const { server, run } = await withServer({ kind, route })
    forgetAt(server, 'tools/list', 404)
    expect((await run(['s__lookup'])).results).toMatchObject([OK])
    expect(server.received('initialize')).toHaveLength(2)
  })

  test('a call that gets 404 in the new session too is not sent a third time', async () => {
    const fault = on('tools/call', (response) => response.writeHead(404).end())
    const { server, run } = await withServer({ kind, route, fault })
    expect((await run(['s__lookup'])).results[0].content).toMatch(/HTTP 404.*did not run/)
    expect(server.received('tools/call')).toHaveLength(2)
    await expect.poll(() => server.sessions.size).toBe(0)
  })

  test.each([
    ['initialize', 'a 500', (to) => to.writeHead(500).end()],
    ['initialize', 'a dropped connection', (to) => to.destroy()],
    [
      'initialize',
      'an error',
      (to, id) => asJson(to).end(`{"id":${id},"error":{"code":1,"message":"Full"}}`),
    ],
    ['notifications/initialized', 'a 500', (to) => to.writeHead(500).end()],
  ])('a call whose %s meets %s is said not to have run', async (method, _, respond) => {
    const { server, run } = await withServer({ kind, route })
    await run()
    server.fault = on(method, respond)
    expect((await run(['s__lookup'])).results[0].content).toMatch(
      /^Error \(server_error\).*did not run/,
    )
    expect(server.received('tools/call')).toEqual([])
    await expect.poll(() => server.sessions.size).toBe(0)
  })

  const moves = MCP_KINDS.flatMap((from) =>
    MCP_KINDS.flatMap((to) => (from === to ? [] : [[from, to]])),
  )
  test.each(moves)('a server that goes from %s to %s serves the next run', async (from, to) => {
    const [before, after] = await Promise.all([newServer({ kind: from }), newServer({ kind: to })])
    const slot = await deployment(before)
    const servers = {
      cached: { url: slot.url, settings: { toolsTtlSeconds: 600 } },
      fresh: { url: slot.url, settings: { toolsTtlSeconds: 0 } },
    }
    const { run, eraseThreads } = connect(servers, { route })
    await run()
    await expect.poll(() => before.sessions.size).toBe(0)
    slot.server = after

    const { results } = await run(['cached__lookup', 'cached__lookup', 'fresh__lookup'])
    expect(results).toMatchObject([OK, OK, OK])
    expect(after.calls).toHaveLength(3)
    await eraseThreads()
    await expect.poll(() => after.sessions.size).toBe(0)
  })

  test('50 users at once keep their metadata and their sessions apart', async () => {
    const tools = { who: { run: (_, { _meta }) => _meta.tenant } }
    const [modern, stateless, stateful] = await Promise.all(
      MCP_KINDS.map((kind) => newServer({ kind, tools })),
    )
    const { run, eraseThreads } = connect({ modern, stateless, stateful }, { route })
    const tenants = Array.from({ length: 50 }, (_, index) => `tenant-${index}`)
    const calls = ['modern__who', 'stateless__who', 'stateful__who']
    const runs = await Promise.all(tenants.map((tenant) => run(calls, { metadata: { tenant } })))

    expect(runs.map(({ results }) => results.map(({ content }) => content))).toEqual(
      tenants.map((tenant) => [tenant, tenant, tenant]),
    )
    expect(new Set(stateful.calls.map(({ sessionId }) => sessionId)).size).toBe(50)
    await eraseThreads()
    await expect.poll(() => stateful.sessions.size).toBe(0)
    expect(stack.logs.filter((line) => !line.startsWith('{"event":"run"'))).toEqual([])
  })
})

test('200 runs leave open only the sessions of threads, and one that calls nothing opens none', async () => {
  const { server, run, eraseThreads } = await withServer({ kind })
  await run()
  for (let batch = 0; batch < 10; batch++) {
    await Promise.all(
      Array.from({ length: 20 }, (_, at) =>
        run(at % 4 ? [] : ['s__lookup'], { route: ROUTES[batch % 2] }),
      ),
    )
  }
  expect(model.requests).toHaveLength(251)
  expect(server.received('initialize')).toHaveLength(51)
  await expect.poll(() => server.sessions.size).toBe(25)
  await eraseThreads()
  await expect.poll(() => server.sessions.size).toBe(0)
})
