import { describe, expect, test } from 'vitest'
import { readProblem, ROUTES, startStack, steps } from '../support/index.ts'
import { expectRefusal } from './tokens.ts'

const entry = new URL('options.worker.ts', import.meta.url)
const as = (name) => ({ headers: { 'x-user': name } })
const misconfigured = (start) => ({
  status: 500,
  code: 'invalid_config',
  detail: expect.stringMatching(new RegExp(`^${start} `)),
})

describe('an app with options', async () => {
  const stack = await startStack({ entry, vars: { AUTH: undefined }, servers: { crm: {} } })
  const { crm } = stack.servers

  test.each(['null', 'undefined', 'false'])('refuses when authenticate returns %s', (name) =>
    expectRefusal(stack, as(name), { status: 401, code: 'unauthorized' }),
  )

  test.each([
    'true',
    'text',
    'a numeric id',
    'an empty id',
    'a Response',
    'pins in a Map',
    'a tenant that is not pinned',
    'a badly named pin',
    'a user after reading the body',
  ])('blames authenticate when it returns %s', (name) =>
    expectRefusal(stack, as(name), misconfigured('authenticate')),
  )

  test.each([
    'an undefined pin',
    'a NaN pin',
    'a function as a pin',
    'a promise as a pin',
    'a Set in a pin',
  ])("does not let the browser's value replace %s", (name) =>
    expectRefusal(stack, { ...as(name), metadata: { tenant: 'b' } }, { code: 'pin_missing' }),
  )

  test.each(['an Error', 'a string', 'promptless'])(
    'tells only onError what an option threw: %s',
    async (name) => {
      const detail = 'The request failed unexpectedly.'
      await expectRefusal(stack, as(name), { status: 500, code: 'internal_error', detail })
      await expect
        .poll(() => stack.logs.filter((line) => line.includes('private')))
        .toEqual(['onError private words', 'onError private words'])
    },
  )

  test.each(ROUTES)('gives each tenant its prompt, model and credential on /%s', async (route) => {
    stack.model.script = steps({ call: 'crm__lookup' })
    const tenants = ['red', 'blue', '${MODEL_API_KEY}']
    await Promise.all(tenants.map((tenant) => stack.run({ route, ...as(tenant) })))
    for (const tenant of tenants) {
      const asked = {
        headers: { authorization: `Bearer key-${tenant}` },
        prompt: 'Hello',
        raw: expect.stringContaining(`"Serve the plan of ${tenant}."`),
      }
      const requests = stack.model.requests.filter(({ body }) => body.model === `model-${tenant}`)
      expect(requests).toMatchObject([asked, asked])
    }
    const pairs = crm
      .received('tools/call')
      .map(({ headers, body }) => [headers['x-tenant'], body.params._meta.tenant])
    expect(pairs.toSorted()).toEqual(tenants.toSorted().map((tenant) => [tenant, tenant]))
  })

  test("checks a tenant's servers like any setting", () =>
    expectRefusal(stack, as('misconfigured'), misconfigured('MCP_SERVERS.crm.url')))

  test.each(ROUTES)('lets no hook drop or change a pin on /%s', async (route) => {
    const metas = [undefined, {}, { tenant: 'blue' }, { tenant: null }]
    stack.model.script = steps(metas.map((meta) => ({ call: 'crm__lookup', args: { meta } })))
    await stack.run({ route, ...as('red') })
    expect(crm.calls.map(({ metadata }) => metadata)).toEqual(metas.map(() => ({ tenant: 'red' })))
  })
})

test('an onError that throws changes no reply, and its error is not logged', async () => {
  const stack = await startStack({
    entry,
    vars: { ON_ERROR_THROWS: 'yes' },
    servers: { crm: {} },
    script: steps({ status: 400, body: 'private words' }),
  })
  await expectRefusal(stack, as('an Error'), { code: 'internal_error' })
  for (const route of ROUTES)
    expect((await stack.run({ route, ...as('red') })).ending).toBe('model_rejected')
  await expect.poll(() => stack.logs.filter((line) => /on_error_threw/.test(line))).toHaveLength(4)
  expect(stack.logs.join()).not.toContain('private')
})

describe('a Worker that is wired wrongly', async () => {
  const stack = await startStack({
    entry: new URL('miswired.worker.ts', import.meta.url),
    script: steps({ call: 'crm__lookup' }),
    servers: { crm: { settings: { approval: 'always' } } },
  })
  const without = (binding) => ({ headers: { 'x-without': binding } })

  test('is told to export the Thread class of its app', async () => {
    const { detail } = await stack.refusal({ route: 'threads' })
    expect(detail).toMatch(/^THREADS .* createApp\(\) returns/)
    expect(stack.upstreamRequests()).toEqual([])
  })

  test('is told which binding is missing', async () => {
    const refusal = await stack.refusal({ route: 'threads', ...without('THREADS') })
    expect(refusal).toMatchObject(misconfigured('THREADS is not'))
    const list = await readProblem(await stack.request('/threads', without('THREAD_LISTS')))
    expect(list).toMatchObject(misconfigured('THREAD_LISTS is not'))
    const { last } = await stack.run(without('PAUSES'))
    expect(last).toMatchObject({
      code: 'invalid_config',
      message: expect.stringMatching(/^PAUSES/),
    })
    expect(stack.servers.crm.calls).toEqual([])
  })

  test('is told of a misspelt option', async () => {
    const reply = await stack.request('/', { headers: { 'x-options': '{"requestMetadata":1}' } })
    expect(await reply.text()).toMatch(/no option "requestMetadata".* requestMeta,/)
  })
})
