import { exportSPKI, UnsecuredJWT } from 'jose'
import { describe, expect, test } from 'vitest'
import { readProblem, ROUTES, startStack } from '../support/index.ts'
import { bearer, createKey, expectRefusal, inSeconds, SECRET, sign, startIssuer } from './tokens.ts'

const CLAIMS = { iss: 'https://issuer.test', aud: 'chat' }
const EXPECTED = { issuer: CLAIMS.iss, audience: ['chat', 'support'] }
const UNAUTHORIZED = { status: 401, code: 'unauthorized' }

const [rsa, stranger, ec, ed] = await Promise.all([
  createKey('RS256', 'rsa'),
  createKey('RS256', 'rsa'),
  createKey('ES256', 'ec'),
  createKey('Ed25519', 'ed'),
])
const issuer = await startIssuer([rsa, ec, ed])
const bySecret = await startStack({
  servers: { crm: {} },
  vars: { AUTH: JSON.stringify({ secret: '${KEY}', ...EXPECTED }), KEY: `${SECRET}\n` },
})
const byJwks = await startStack({
  servers: { crm: {} },
  vars: { AUTH: { jwksUrl: issuer.url, ...EXPECTED } },
})

const accepts = async (stack, token, route?) =>
  expect((await stack.run({ route, headers: bearer(token) })).ending).toBe('success')

test('a cold isolate takes many tokens at once, and then reuses the keys', async () => {
  const tokens = await Promise.all([rsa, ec, ed].map((key) => key.sign(CLAIMS)))
  await Promise.all(Array.from({ length: 24 }, (_, n) => accepts(byJwks, tokens[n % 3])))
  issuer.fetches = 0
  await accepts(byJwks, tokens[0])
  expect(issuer.fetches).toBe(0)
})

describe.each([
  ['a shared secret', bySecret, sign, (claims) => sign(claims, 'another-secret')],
  ['a JWKS', byJwks, rsa.sign, stranger.sign],
])('tokens by %s', (_, stack, mint, mintWithOtherKey) => {
  const refuses = (token, detail = /./) =>
    expectRefusal(
      stack,
      { headers: bearer(token) },
      { ...UNAUTHORIZED, detail: expect.stringMatching(detail) },
    )

  test.each(ROUTES)('a good one runs through /%s, and goes no further', async (route) => {
    const token = await mint({ ...CLAIMS, aud: ['billing', 'support'] })
    await accepts(stack, token, route)
    expect(JSON.stringify(stack.upstreamRequests())).not.toContain(token)
  })

  test.each([
    ['has expired', { exp: inSeconds(-30) }, /expired/],
    ['is not valid yet', { nbf: inSeconds(600) }, /"nbf"/],
    ['has no exp', { exp: undefined }, /"exp"/],
    ['has an exp of text', { exp: '99999999999' }, /"exp"/],
    ['has no sub', { sub: undefined }, /"sub"/],
    ['has an empty sub', { sub: '' }, /"sub"/],
    ['has a sub that is an object', { sub: { id: 1 } }, /"sub"/],
    ['is of another issuer', { iss: 'https://issuer.test/' }, /"iss"/],
    ['names no issuer', { iss: undefined }, /"iss"/],
    ['is for another audience', { aud: 'billing' }, /"aud"/],
    ['names no audience', { aud: undefined }, /"aud"/],
  ])('one that %s is refused', async (_, claims, detail) => {
    await refuses(await mint({ ...CLAIMS, ...claims }), detail)
  })

  test('one that is unsigned, altered or signed with another key is refused', async () => {
    const [header, payload, signature] = (await mint(CLAIMS)).split('.')
    const otherPayload = (await mint({ ...CLAIMS, sub: 'admin' })).split('.')[1]
    await refuses(new UnsecuredJWT({ ...CLAIMS, sub: 'a', exp: inSeconds(60) }).encode())
    await refuses(`${header}.${payload}.`)
    await refuses(`${header}.${otherPayload}.${signature}`)
    await refuses(await mintWithOtherKey(CLAIMS))
  })

  test.each([undefined, 'Bearer', 'Bearer undefined', 'Bearer a.b.c', 'Basic YTpi'])(
    'the header %j is refused',
    (authorization) => expectRefusal(stack, { headers: { authorization } }, UNAUTHORIZED),
  )
})

test('a key of one kind does not pass for the other', async () => {
  for (const publicKey of [await exportSPKI(rsa.publicKey), JSON.stringify(rsa.jwk)]) {
    const token = await sign(CLAIMS, publicKey, { alg: 'HS256', kid: 'rsa' })
    await expectRefusal(byJwks, { headers: bearer(token) }, UNAUTHORIZED)
  }
  await expectRefusal(bySecret, { headers: bearer(await rsa.sign(CLAIMS)) }, UNAUTHORIZED)
})

test.each([
  ['GET', '/status'],
  ['GET', '/threads'],
  ['GET', '/threads/a'],
  ['GET', '/threads/a/events'],
  ['POST', '/threads/a/stop'],
  ['DELETE', '/threads/a'],
])('%s %s needs a token, which a client key does not replace', async (method, path) => {
  const response = await bySecret.request(path, { method })
  expect(response.headers.get('www-authenticate')).toBe('Bearer')
  expect(await readProblem(response)).toMatchObject(UNAUTHORIZED)
  expect(bySecret.upstreamRequests()).toEqual([])
})

describe('an issuer whose keys change', async () => {
  const changing = await startIssuer([rsa])
  const stack = await startStack({
    entry: new URL('clock.worker.ts', import.meta.url),
    vars: { AUTH: { jwksUrl: changing.url } },
  })
  let ahead = 0
  const skip = (seconds) => stack.request(`/clock?ahead=${(ahead += seconds * 1000)}`)

  test.each([
    ['answers 500', (response) => response.writeHead(500).end()],
    ['sends a page', (response) => response.end('<html>')],
    ['sends other JSON', (response) => response.end('{"issuer":"x"}')],
    ['drops the connection', (response) => response.destroy()],
  ])('is a 503 while it %s', async (_, fault) => {
    changing.fault = fault
    const headers = bearer(await rsa.sign())
    await expectRefusal(stack, { headers }, { status: 503, code: 'auth_unavailable' })
    changing.fault = undefined
  })

  test('is asked for a new key, but not once for each unknown one', async () => {
    await accepts(stack, await rsa.sign())
    changing.keys = [ec]
    await skip(6)
    await accepts(stack, await ec.sign())
    changing.fetches = 0
    const headers = bearer(await rsa.sign())
    for (let n = 0; n < 3; n++) await expectRefusal(stack, { headers }, UNAUTHORIZED)
    expect(changing.fetches).toBeLessThan(2)
  })

  test('may publish two keys with no id', async () => {
    const [old, next, other] = await Promise.all([1, 2, 3].map(() => createKey('ES256')))
    changing.keys = [old, next]
    await skip(601)
    await accepts(stack, await old.sign())
    await accepts(stack, await next.sign())
    for (const token of [await other.sign(), await next.sign({ exp: inSeconds(-60) })])
      await expectRefusal(stack, { headers: bearer(token) }, UNAUTHORIZED)
  })

  test("does not let in another app's token when no audience is set", async () => {
    const headers = bearer(await changing.keys[0].sign({ aud: 'another-app' }))
    await expectRefusal(
      stack,
      { headers },
      { status: 401, detail: expect.stringContaining('"audience"') },
    )
  })
})
