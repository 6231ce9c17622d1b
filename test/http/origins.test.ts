import { expect, test } from 'vitest'
import { readProblem, ROUTES, startStack } from '../support/index.ts'
import { expectRefusal } from './tokens.ts'

const APP = 'https://app.example.com'
const stack = await startStack({
  servers: { crm: {} },
  vars: { ALLOWED_ORIGINS: `${APP}/, capacitor://localhost` },
})

const preflight = (origin, path) =>
  stack.request(path, {
    method: 'OPTIONS',
    headers: {
      origin,
      'x-client-key': undefined,
      'access-control-request-method': 'DELETE',
      'access-control-request-headers': 'authorization,last-event-id,x-client-key',
    },
  })

test.each([
  'https://other.example',
  'http://app.example.com',
  'https://app.example.com:8443',
  'https://app.example.com.other.example',
  'https://sub.app.example.com',
  'null',
])('the origin %s is refused', async (origin) => {
  await expectRefusal(stack, { headers: { origin } }, { status: 403, code: 'origin_not_allowed' })
  const replies = [preflight(origin, '/agent'), stack.request('/threads', { headers: { origin } })]
  for (const reply of await Promise.all(replies)) {
    expect(reply.headers.get('access-control-allow-origin')).toBeNull()
    expect((await readProblem(reply)).code).toBe('origin_not_allowed')
  }
})

test.each([APP, 'capacitor://localhost', 'its own', 'none'])('%s may run', async (name) => {
  const origin = name === 'none' ? undefined : name.replace('its own', stack.url)
  expect((await stack.run({ headers: { origin } })).ending).toBe('success')
})

test.each(['/agent', '/threads/a', '/status'])(
  'a preflight of %s needs no identity',
  async (path) => {
    const reply = await preflight(APP, path)
    expect(reply.status).toBe(204)
    expect(Object.fromEntries(reply.headers)).toMatchObject({
      'access-control-allow-origin': APP,
      'access-control-allow-methods': 'GET,POST,PATCH,DELETE',
      'access-control-allow-headers': 'authorization,last-event-id,x-client-key',
    })
    expect(reply.headers.has('access-control-allow-credentials')).toBe(false)
  },
)

test('an allowed page can read each refusal', async () => {
  const headers = { origin: APP }
  const replies = await Promise.all([
    stack.request('/threads', { headers: { ...headers, 'x-client-key': 'k'.repeat(21) } }),
    stack.request('/threads/unknown', { headers }),
    stack.request('/nowhere', { headers }),
    stack.post({ headers: { ...headers, 'content-type': 'text/plain' } }),
    stack.post({ route: 'threads', headers, messages: [] }),
  ])
  expect(replies.map(({ status }) => status)).toEqual([401, 404, 404, 415, 422])
  for (const reply of replies) {
    expect(reply.headers.get('access-control-allow-origin')).toBe(APP)
    expect(reply.headers.get('access-control-expose-headers')).toBe('Retry-After')
    await readProblem(reply)
  }
})

test.each(ROUTES)(
  'events of /%s reach a page that accepts compression one by one',
  async (route) => {
    const gates = ['one', 'two', 'three'].map((word) => ({ word, ...Promise.withResolvers() }))
    stack.model.script = () => gates.flatMap(({ word, promise }) => [word, { wait: promise }])
    const headers = { origin: APP, 'accept-encoding': 'gzip, br' }
    const stream = await stack.open({ route, headers })
    expect(stream.headers.get('access-control-allow-origin')).toBe(APP)
    for (const { word, resolve } of gates) {
      await stream.until((event) => event.delta === word)
      resolve()
    }
    expect((await stream.finish()).text).toBe('onetwothree')
  },
)
