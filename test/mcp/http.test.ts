import { describe, expect, test } from 'vitest'
import { MCP_KINDS } from '../support/index.ts'
import { asJson, on, startRig } from './rig.ts'

const { model, withServer } = await startRig()
const offered = () => model.requests.at(-1).toolNames
const OK = { content: 'ok' }

describe.each(MCP_KINDS)('a %s server', (kind) => {
  test('behind a firewall that wants a User-Agent works, and one in its headers wins', async () => {
    const fault = ({ headers }, to) => !headers['user-agent'] && Boolean(to.writeHead(403).end())
    for (const [headers, expected] of [
      [{}, /^backchannel\//],
      [{ 'user-agent': 'acme' }, /^acme$/],
    ]) {
      const { server, run } = await withServer({ kind, fault, settings: { headers } })
      expect((await run(['s__lookup'])).results).toMatchObject([OK])
      for (const request of server.requests) expect(request.headers['user-agent']).toMatch(expected)
    }
  })

  test('is told "did not run" of a call only when its reply proves that', async () => {
    const { server, run } = await withServer({ kind })
    const fates = []
    const replies = [
      [400],
      [400, -32_021],
      [400, -32_602],
      [403],
      [409],
      [302],
      ...(kind === 'legacy-sessions' ? [] : [[404]]),
    ]
    const proofs = [[401], [405], [400, -32_600], [403, undefined, 'Bearer scope="more"']]
    for (const [status, code, challenge] of [...replies, ...proofs]) {
      server.fault = on('tools/call', (to, id) => {
        if (challenge) to.setHeader('www-authenticate', challenge)
        asJson(to, status).end(code && JSON.stringify({ id, error: { code, message: 'No' } }))
      })
      const [{ content, metadata }] = (await run(['s__lookup'])).results
      fates.push([/The call (may have run|did not run)/.exec(content)[1], metadata.sent])
    }
    expect(fates).toEqual([
      ...replies.map(() => ['may have run', undefined]),
      ...proofs.map(() => ['did not run', false]),
    ])
    expect(server.received('tools/call')).toHaveLength(fates.length)
  })
})

test('a tool that asks for an undeclared capability after its work is not said to have done none', async () => {
  const inputRequests = { where: { method: 'roots/list' } }
  const tools = { pay: { run: () => ({ resultType: 'input_required', inputRequests }) } }
  const { server, run } = await withServer({ tools })
  expect((await run(['s__pay'])).results[0].content).toMatch(/HTTP 400.*may have run/)
  expect(server.calls).toHaveLength(1)
})

test("a balancer's sticky cookie goes with its session, and with no other", async () => {
  const hosts = new Map()
  let opened = 0
  const balancer = ({ body, headers }, to) => {
    const session = headers['mcp-session-id']
    if (body?.method === 'initialize')
      to.setHeader('set-cookie', [`host=${++opened}; Path=/; HttpOnly`, 'old=; Max-Age=0'])
    if (session && !hosts.has(session)) hosts.set(session, headers.cookie)
    const isRouted = session
      ? /^own=1; host=\d+$/.test(headers.cookie) && hosts.get(session) === headers.cookie
      : headers.cookie === 'own=1'
    return !isRouted && Boolean(to.writeHead(404).end())
  }
  const settings = { headers: { Cookie: 'own=1' } }
  const { server, run } = await withServer({ kind: 'legacy-sessions', fault: balancer, settings })
  const runs = await Promise.all([1, 2, 3].map(() => run(['s__lookup', 's__lookup'])))
  expect(runs.flatMap(({ results }) => results)).toMatchObject(Array(6).fill(OK))
  expect([opened, new Set(hosts.values()).size]).toEqual([3, 3])
  await expect.poll(() => server.sessions.size).toBe(0)
})

describe('arguments in headers', () => {
  const mirrored = (header, type = 'string') => ({ type, 'x-mcp-header': header })
  const taking = (properties, more) => ({ inputSchema: { type: 'object', properties }, ...more })

  test('may be nested, of any allowed type, and need encoding, as may a name', async () => {
    const properties = {
      to: { type: 'object', properties: { city: mirrored('City') } },
      count: mirrored('Count', 'integer'),
      dry: mirrored('Dry', 'boolean'),
      absent: mirrored('Absent'),
    }
    const { server, run } = await withServer({ tools: { größe: taking(properties) } })
    await run()
    const args = { to: { city: ' Köln' }, count: 0, dry: false }
    expect((await run([{ call: offered()[0], args }])).results).toMatchObject([OK])
    const { headers } = server.received('tools/call')[0]
    expect(Object.entries(headers).filter(([name]) => name.startsWith('mcp-param'))).toEqual([
      ['mcp-param-city', `=?base64?${Buffer.from(' Köln').toString('base64')}?=`],
      ['mcp-param-count', '0'],
      ['mcp-param-dry', 'false'],
    ])
  })

  test('that break the rules cost their own tool alone', async () => {
    const tools = {
      spaced: taking({ a: mirrored('Two words') }),
      twice: taking({ a: mirrored('Same'), b: mirrored('same') }),
      fraction: taking({ a: mirrored('A', 'number') }),
      listed: taking({ a: { type: 'array', items: mirrored('A') } }),
      lookalike: taking({ 'x-mcp-header': { type: 'object', default: mirrored(7) } }),
    }
    await (await withServer({ tools })).run()
    expect(offered()).toEqual(['s__lookalike'])
  })

  test.each([
    ['is sent again', {}, OK, 2],
    ['is not, if the tool now writes', { annotations: {} }, { metadata: { sent: false } }, 1],
  ])('a call that lacks one the tool has gained %s', async (_, now, result, sent) => {
    const fault = (request, to) => {
      if (request.body?.method !== 'tools/call' || request.headers['mcp-param-region']) return false
      const error = { code: -32_020, message: 'Header mismatch' }
      return Boolean(asJson(to, 400).end(JSON.stringify({ id: request.body.id, error })))
    }
    const { server, run } = await withServer({ fault, settings: { toolsTtlSeconds: 600 } })
    await run()
    server.tools = { lookup: taking({ region: mirrored('Region') }, now) }
    const { results } = await run([{ call: 's__lookup', args: { region: 'north' } }])
    expect(results).toMatchObject([result])
    expect(server.received('tools/call')).toHaveLength(sent)
  })
})
