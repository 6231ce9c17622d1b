import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { MCP_KINDS, ROUTES, startStack, steps, toContext } from '../support/index.ts'
import { ACCEPTED, anyMetadata, field, meaningOf, REFUSED, SEED } from './cases.ts'

const NAMES = ['modern', 'stateless', 'sessions']
const stack = await startStack({
  script: steps(NAMES.map((name) => ({ call: `${name}__lookup` }))),
  servers: Object.fromEntries(NAMES.map((name, i) => [name, { kind: MCP_KINDS[i] }])),
})
const servers = Object.values(stack.servers)
const SECRET = 'S3CRET-VALUE'

/** Field by field as JSON text, which keeps `__proto__` and takes any depth. */
const asJson = (metadata) =>
  Object.entries(metadata)
    .map(([name, value]) => `${name}=${JSON.stringify(value)}`)
    .toSorted()

function expectEachServerGot(metadata) {
  for (const { calls } of servers) {
    expect(calls.map((call) => asJson(call.metadata))).toEqual([asJson(metadata)])
  }
}

const modelRequests = () =>
  stack.model.requests.map(({ path, headers, raw }) => ({
    path,
    headers: { ...headers, 'content-length': undefined },
    body: raw.replace(/("id"|"tool_call_id"):"[^"]*"/g, '$1:"generated"'),
  }))

describe('the rules', () => {
  test.each(ACCEPTED)('delivers %s', async (_, context) => {
    expect(await stack.run({ context })).toMatchObject({ ending: 'success' })
    expectEachServerGot(meaningOf(context))
  })

  test.each(REFUSED)(
    'refuses with %s, before any upstream request: %s',
    async (code, _, context) => {
      for (const route of ROUTES) {
        const errors = [{ code, message: expect.any(String) }]
        expect(await stack.refusal({ route, context })).toMatchObject({ status: 422, code, errors })
      }
      expect(stack.model.requests).toEqual([])
      // The previous test's session may still be closing.
      expect(stack.upstreamRequests().filter(({ method }) => method !== 'DELETE')).toEqual([])
    },
  )
})

describe.each(ROUTES)('through /%s', (route) => {
  test('a metadata code wins over a schema error', async () => {
    const input = { route, context: [field('a', '{')], messages: 'wrong', runId: undefined }
    expect(await stack.refusal(input)).toMatchObject({ status: 422, code: 'invalid_json' })
  })

  test('a refusal lists each fault and quotes no value', async () => {
    const problem = await stack.refusal({
      route,
      context: [
        field('a', SECRET),
        field('b', { [SECRET]: SECRET }),
        field('c', `["${SECRET}",1e999]`),
        field('d', JSON.stringify(SECRET.repeat(400))),
      ],
    })
    expect(problem.errors?.map(({ name, code }) => `${name} ${code}`)).toEqual([
      'a invalid_json',
      'b missing_value',
      'c unsafe_number',
      'd value_too_large',
    ])
    expect(JSON.stringify(problem)).not.toMatch(/S3CRET|1e999/)
  })

  test('any valid metadata arrives unchanged, and changes no model request', async () => {
    await stack.run({ route })
    const without = modelRequests()
    expect(without).toHaveLength(2)
    await fc.assert(
      fc.property(anyMetadata, async (metadata) => {
        stack.reset()
        await stack.run({ route, metadata })
        expectEachServerGot(metadata)
        expect(modelRequests()).toEqual(without)
      }),
      { seed: SEED + route.length, numRuns: 25 },
    )
  })

  test('no field outlives its run', async () => {
    const threadId = crypto.randomUUID()
    for (const metadata of [{ a: 1, b: 2 }, { b: 3 }, {}]) {
      stack.reset()
      await stack.run({ route, threadId, metadata })
      expectEachServerGot(metadata)
    }
  })

  test('a value is in tool calls alone: not in discovery, headers, events or logs', async () => {
    const run = await stack.run({ route, runId: 'logged-run', metadata: { account: SECRET } })
    expectEachServerGot({ account: SECRET })
    expect(stack.servers.modern.received('tools/list')).not.toEqual([])
    expect(stack.servers.sessions.received('initialize')).not.toEqual([])
    await expect.poll(() => stack.logs.join()).toContain('logged-run')

    const elsewhere = stack
      .upstreamRequests()
      .map((request) => (request.body?.method === 'tools/call' ? request.headers : request))
    expect(JSON.stringify([elsewhere, run.events, stack.logs])).not.toContain(SECRET)
  })

  test('other context, state and forwardedProps go nowhere', async () => {
    const others = Array.from({ length: 20 }, () => ({ description: SECRET, value: SECRET }))
    const context = [...others, ...toContext({ id: 1 })]
    await stack.run({ route, context, state: { SECRET }, forwardedProps: { SECRET } })
    expectEachServerGot({ id: 1 })
    expect(JSON.stringify(stack.upstreamRequests())).not.toContain(SECRET)
  })

  test("a result's _meta and the body of an HTTP error reach neither model nor log", async () => {
    const { modern, stateless } = stack.servers
    const content = [{ type: 'text', text: 'Found', _meta: { SECRET } }]
    modern.tools = { lookup: { run: (_, { _meta }) => ({ content, _meta }) } }
    stateless.fault = ({ body, raw }, response) =>
      body?.method === 'tools/call' && !!response.writeHead(500).end(raw)

    await stack.run({ route, runId: 'failed-run', metadata: { account: SECRET } })
    await expect.poll(() => stack.logs.join()).toContain('failed-run')
    expect(stack.model.requests[1].toolResults).toEqual([
      'Found',
      expect.stringContaining('server_error'),
      'ok',
    ])
    expect(JSON.stringify([stack.model.requests, stack.logs])).not.toContain(SECRET)
  })

  test('what a tool says in its result or its error does reach the model', async () => {
    stack.servers.modern.tools = { lookup: { run: (_, { _meta }) => `Read ${_meta.id}` } }
    stack.servers.stateless.tools = {
      lookup: { run: (_, { _meta }) => Promise.reject(new Error(`No record ${_meta.id}`)) },
    }
    await stack.run({ route, metadata: { id: 'r7' } })
    const [result, error] = stack.model.requests[1].toolResults
    expect([result, error]).toEqual(['Read r7', expect.stringContaining('No record r7')])
  })
})
