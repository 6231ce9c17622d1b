import { randomUUID } from 'node:crypto'
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest'
import { SECRET, signedIn } from '../http/tokens.ts'
import { approve, cancel, outcomes, pauseOn, startChat, WRITE } from '../run/pausing.ts'
import {
  createClient,
  readProblem,
  ROUTES,
  startStack,
  steps,
  userMessage,
} from '../support/index.ts'
import { bytesIn, storageFolder } from '../thread/storage.ts'
import { connectAccount, openPopup, resolved, signIn, startIssuer } from './oauth.ts'

const ADMIN_KEY = 'a'.repeat(32)
const APP = 'https://app.test'
const persist = storageFolder()

const issuer = await startIssuer()
beforeEach(issuer.reset)
const guarded = { fault: issuer.guard, tools: { lookup: {}, save: WRITE, admin: WRITE } }
const oauth = { auth: 'oauth', metadata: { allow: ['record'] }, toolsTtlSeconds: 600 }
const stack = await startStack({
  persist,
  entry: new URL('../http/clock.worker.ts', import.meta.url),
  servers: {
    crm: { ...guarded, settings: { ...oauth, description: 'Deals and contacts' } },
    wiki: { ...guarded, kind: 'legacy-sessions', settings: oauth },
    bot: {
      ...guarded,
      settings: { auth: 'client_credentials', oauth: { clientId: 'bot', clientSecret: '${BOT}' } },
    },
    plain: {},
  },
  vars: {
    AUTH: { secret: SECRET, pin: { org: 'org', project: 'project' }, tenant: 'org' },
    ALLOWED_ORIGINS: APP,
    TOKEN_KEY: 't'.repeat(32),
    BOT: 'bot-secret',
    ADMIN_KEY,
  },
})
const { model } = stack
const { crm, wiki, bot, plain } = stack.servers
const LOOKUP = { call: 'crm__lookup' }
const offered = () => model.requests.at(-1).toolNames.filter((name) => name.startsWith('crm__'))
const callers = (server = crm) => server.received('tools/call').map(issuer.loginOf)

async function newUser(claims = {}) {
  const all = { sub: randomUUID(), org: 'red', project: 1, ...claims }
  const headers = await signedIn(all)
  const client = createClient(stack.url, headers)
  return {
    ...client,
    claims: all,
    headers,
    connect: (choices?) => connectAccount(client, 'crm', choices),
    state: async () => (await (await client.request('/connections/crm')).json()).state,
    call: (calls, route?) => pauseOn(stack, calls, { route, headers }),
  }
}

async function connectedUser(claims?) {
  const user = await newUser(claims)
  expect((await user.connect()).status).toBe(200)
  return user
}

async function skip(minutes) {
  onTestFinished(() => stack.request('/clock?ahead=0'))
  await stack.request(`/clock?ahead=${minutes * 60_000}`)
}

function revokeAll() {
  issuer.accessTokens.clear()
  issuer.refreshTokens.clear()
}

describe.each(ROUTES)('through /%s', (route) => {
  test('a user is asked to connect, and the answer then goes on with the tools', async () => {
    const user = await newUser()
    const chat = startChat(stack, {
      route,
      headers: user.headers,
      metadata: { record: 7, other: 1 },
    })
    model.script = steps({ call: 'crm__connect' }, LOOKUP)
    const { interrupts } = await chat.run()
    expect([offered(), crm.requests]).toEqual([['crm__connect'], []])
    expect(model.requests[0].raw).toContain('Deals and contacts')
    expect(interrupts).toMatchObject([
      {
        reason: 'authorization_required',
        metadata: { server: 'crm', description: 'Deals and contacts' },
      },
    ])

    const tooSoon = await chat.run({ resume: interrupts.map(resolved) })
    expect([tooSoon.ending, await user.state()]).toEqual(['interrupt', 'needed'])
    await user.connect()
    const run = await chat.run({ resume: tooSoon.interrupts.map(resolved) })
    expect([run.text, outcomes(run)]).toEqual([
      'Done.',
      [expect.stringContaining('has connected'), 'ok'],
    ])
    expect(offered()).toEqual(['crm__lookup', 'crm__save', 'crm__admin'])
    expect(crm.calls.map(({ metadata }) => metadata)).toEqual([{ record: 7 }])
    expect(await (await user.request('/connections')).json()).toEqual({
      connections: [
        { server: 'crm', connected: true },
        { server: 'wiki', connected: false },
      ],
    })
  })

  test('a write that meets a 401 runs once after the connection, under its approval', async () => {
    const user = await connectedUser()
    const chat = await user.call({ call: 'crm__save', args: { n: 1 } }, route)
    revokeAll()
    const { interrupts } = await chat.run({ resume: [approve(chat.interrupt)] })
    expect([interrupts[0].reason, await user.state()]).toEqual(['authorization_required', 'needed'])
    await user.connect()
    expect(outcomes(await chat.run({ resume: interrupts.map(resolved) }))).toEqual(['ok'])
    expect(crm.calls).toMatchObject([{ name: 'save', arguments: { n: 1 } }])
  })

  test('connecting approves no write', async () => {
    const user = await newUser()
    const chat = await user.call({ call: 'crm__save' }, route)
    // Without this a client would take it for a page tool, and a thread for a read.
    const start = chat.paused.events.find(({ type }) => type === 'TOOL_CALL_START')
    expect(start.metadata).toEqual({ server: 'crm', tool: 'save', readOnly: false })
    await user.connect()
    const { interrupts } = await chat.run({ resume: [resolved(chat.interrupt)] })
    expect([interrupts[0].reason, crm.calls]).toEqual(['tool_call', []])
  })

  test('a demand for more scope asks again, and scopes add up', async () => {
    const user = await connectedUser()
    const chat = await user.call({ call: 'crm__admin' }, route)
    const { interrupts } = await chat.run({ resume: [approve(chat.interrupt)] })
    expect(await user.state()).toBe('needed')
    const { page, finish } = await signIn(user, 'crm')
    expect([page.searchParams.get('scope'), await user.state()]).toEqual(['read admin', 'waiting'])
    await finish()
    expect(outcomes(await chat.run({ resume: interrupts.map(resolved) }))).toEqual(['ok'])
    expect(crm.calls).toHaveLength(1)
  })

  test('a call that waited for a connection did not run if the user goes on without', async () => {
    const user = await newUser()
    const refused = await user.call(LOOKUP, route)
    expect(outcomes(await refused.run({ resume: [cancel(refused.interrupt)] }))).toEqual([
      'declined',
    ])
    const left = await user.call({ call: 'crm__connect' }, route)
    model.script = () => 'Fine.'
    await left.run({ messages: [...left.messages, userMessage('Never mind')] })
    expect(model.requests.at(-1).raw).toContain('(not_run)')
  })
})

describe('a token', () => {
  test.each([
    ['has expired', () => skip(61)],
    ['is refused', () => issuer.accessTokens.clear()],
  ])('that %s is refreshed once for 20 runs, and again later', async (_, spoil) => {
    const user = await connectedUser()
    await user.call(LOOKUP)
    await spoil()
    const chats = await Promise.all(
      Array.from({ length: 20 }, (_, at) => user.call(LOOKUP, ROUTES[at % 2])),
    )
    expect(chats.flatMap(({ paused }) => outcomes(paused))).toEqual(Array(20).fill('ok'))
    expect(issuer.refreshes()).toHaveLength(1)

    issuer.accessTokens.clear()
    expect(outcomes((await user.call(LOOKUP)).paused)).toEqual(['ok'])
  })

  test("outlasts its issuer's outage, in which no call is said to have run", async () => {
    const user = await connectedUser()
    await user.call(LOOKUP)
    issuer.isDown = true
    await skip(59.5)
    expect(outcomes((await user.call(LOOKUP)).paused)).toEqual(['ok'])
    await skip(61)
    const { results } = (await user.call(LOOKUP)).paused
    expect(results).toMatchObject([{ metadata: { error: 'server_error', sent: false } }])
    expect(await user.state()).toBe('ready')

    issuer.isDown = false
    await skip(62)
    expect(outcomes((await user.call(LOOKUP)).paused)).toEqual(['ok'])
  })

  test("is its user's in one tenant, whatever else is pinned", async () => {
    const alice = await connectedUser({ iss: 'ours' })
    const bob = await newUser()
    await bob.connect({ login: 'bob' })
    for (const user of [alice, bob, await newUser({ ...alice.claims, project: 2 })])
      await user.call(LOOKUP)
    expect(callers()).toEqual(['alice', 'bob', 'alice'])
    for (const other of [{ org: 'blue' }, { iss: 'another' }]) {
      const { interrupt } = await (await newUser({ ...alice.claims, ...other })).call(LOOKUP)
      expect(interrupt.reason).toBe('authorization_required')
    }
  })

  test('reaches its own server only, and is stored only encrypted', async () => {
    const user = await connectedUser()
    await connectAccount(user, 'wiki', { login: 'alice at wiki' })
    const calls = ['crm', 'wiki', 'bot', 'plain'].map((name) => ({ call: `${name}__lookup` }))
    const { paused, threadId } = await user.call(calls, 'threads')
    expect(outcomes(paused)).toEqual(['ok', 'ok', 'ok', 'ok'])
    expect([crm, wiki, bot].flatMap(callers)).toEqual(['alice', 'alice at wiki', 'service'])

    const pages = ['/status', '/connections', `/threads/${threadId}`]
    const shown = await Promise.all(pages.map(async (path) => (await user.request(path)).text()))
    const stored = bytesIn(persist)
    expect(stored).toContain('CREATE TABLE connections')
    const all = JSON.stringify([paused.events, shown, model.requests, plain.requests, stack.logs])
    expect((all + stored).match(/(access|refresh)-[\da-f]{8}|bot-secret/)).toBeNull()
  })

  test.each([
    ['the user disconnects', (user) => user.request('/connections/crm', { method: 'DELETE' })],
    ['the user is erased', ({ claims }) => erase(`tenant=${claims.org}&user=${claims.sub}`)],
    ['their tenant is erased', ({ claims }) => erase(`tenant=${claims.org}`)],
  ])('is revoked and forgotten when %s', async (_, end) => {
    const other = await connectedUser()
    issuer.isOpenId = true
    const user = await connectedUser({ org: randomUUID() })
    await user.call(LOOKUP)
    const [access, refresh] = [issuer.accessTokens.size, issuer.refreshTokens.size]
    expect((await end(user)).status).toBe(204)
    expect([issuer.accessTokens.size, issuer.refreshTokens.size]).toEqual([access - 1, refresh - 1])
    await user.call([])
    expect([offered(), await user.state(), await other.state()]).toEqual([
      ['crm__connect'],
      'needed',
      'ready',
    ])
  })
})

test('a connection is forgotten though its issuer is down, and that is logged', async () => {
  const user = await connectedUser()
  issuer.isDown = true
  expect((await user.request('/connections/crm', { method: 'DELETE' })).status).toBe(204)
  expect(await user.state()).toBe('needed')
  await expect.poll(() => stack.logs).toContain('{"event":"revocation_failed"}')
})

function erase(query) {
  const headers = { authorization: `Bearer ${ADMIN_KEY}` }
  return stack.request(`/admin/data?${query}`, { method: 'DELETE', headers })
}

describe('an attempt to connect', () => {
  const redeemed = () => issuer.requests.filter(({ path }) => path === '/token')

  test('cannot be finished in another browser, not even one with an attempt of its own', async () => {
    const [user, other] = [await newUser(), await newUser()]
    const { callback, cookie } = await signIn(user, 'crm')
    const { ticket } = await openPopup(other, 'crm')
    const theirs = await signIn(other, 'crm')
    const [name] = cookie.split('=')
    for (const cookie of [
      '',
      theirs.cookie,
      theirs.cookie.replace(/^[^=]+/, name),
      `${name}=${ticket}`,
    ])
      expect((await fetch(callback, { headers: { cookie } })).status).toBe(400)
    expect([redeemed(), await user.state(), await other.state()]).toEqual([
      [],
      'waiting',
      'waiting',
    ])
  })

  test('can be opened only from an allowed page, and only once', async () => {
    const { post } = await openPopup(await newUser(), 'crm')
    const statuses = []
    for (const origin of ['https://other.test', 'null', '', APP, APP])
      statuses.push((await post(origin)).status)
    expect(statuses).toEqual([403, 403, 403, 200, 400])
  })

  test('cannot be finished twice', async () => {
    const user = await newUser()
    const { finish } = await signIn(user, 'crm')
    expect((await finish()).status).toBe(200)
    await user.request('/connections/crm', { method: 'DELETE' })
    expect([(await finish()).status, await user.state()]).toEqual([400, 'needed'])
    expect(redeemed()).toHaveLength(1)
  })

  test.each([
    ['ten minutes', () => skip(11)],
    ['an erasure', ({ claims }) => erase(`tenant=red&user=${claims.sub}`)],
  ])('cannot be finished after %s', async (_, between) => {
    const user = await newUser()
    const { finish } = await signIn(user, 'crm')
    await between(user)
    expect([(await finish()).status, redeemed()]).toEqual([400, []])
  })

  test.each(['iss=https://other.test', 'none='])(
    'fails if the answer has %s for its issuer',
    async (iss) => {
      const user = await newUser()
      const { callback, cookie } = await signIn(user, 'crm')
      const reply = await fetch(callback.replace(/iss=.*/, iss), { headers: { cookie } })
      expect([reply.status, await user.state(), redeemed()]).toEqual([502, 'failed', []])
    },
  )

  test('that the user refuses says so, and can be made again', async () => {
    const user = await newUser()
    expect(await (await user.connect({ deny: 'yes' })).text()).toContain('You did not allow')
    expect(await user.state()).toBe('denied')
    await user.connect()
    expect(await user.state()).toBe('ready')
  })

  test.each([
    [{ authorization_endpoint: 'http://issuer.test/authorize' }, 'not HTTPS'],
    [{ token_endpoint: 'http://issuer.test/token' }, 'not HTTPS'],
    [{ registration_endpoint: 'http://issuer.test/register' }, 'not HTTPS'],
    [{ registration_endpoint: undefined }, 'set "oauth.clientId"'],
    [{ issuer: 'https://private.test' }, 'another issuer'],
    [{ response_types_supported: 'private' }, 'as MCP requires'],
    [{ op_policy_uri: 'x'.repeat(100_000) }, 'too large'],
  ])('is refused, with the cause, for an issuer of odd metadata (%#)', async (metadata, cause) => {
    issuer.metadata = metadata
    const reply = await (await newUser()).request('/connections/crm', { method: 'POST' })
    const { status, code, detail } = await readProblem(reply)
    expect([status, code, detail]).toEqual([
      502,
      'connection_failed',
      expect.stringContaining(cause),
    ])
  })

  test("over HTTPS uses the Worker's metadata document, and a __Host- cookie", async () => {
    issuer.metadata = { client_id_metadata_document_supported: true }
    const origin = 'https://chat.test'
    const send = (path, init = {}) => stack.miniflare.dispatchFetch(origin + path, init)
    const { headers } = await newUser()
    const { ticket } = await (await send('/connections/crm', { method: 'POST', headers })).json()
    const body = new URLSearchParams({ ticket }).toString()
    const page = await send('/oauth/start', { method: 'POST', headers: { origin }, body })
    expect(page.headers.get('set-cookie')).toMatch(/^__Host-.*HttpOnly; Secure; SameSite=Lax/)
    const document = await (await send('/oauth/client.json')).json()
    expect(document).toMatchObject({
      client_id: `${origin}/oauth/client.json`,
      redirect_uris: [`${origin}/oauth/callback`],
    })
    expect(await page.text()).toContain(`client_id=${encodeURIComponent(document.client_id)}`)
    expect(issuer.requests.map(({ path }) => path)).not.toContain('/register')
  })
})

test("the service's own token is used for everyone, and renewed when it is refused", async () => {
  const BOT = { call: 'bot__lookup' }
  await (await newUser()).call(BOT)
  issuer.accessTokens.clear()
  issuer.reset()
  for (const user of [await newUser(), await newUser()])
    expect(outcomes((await user.call([BOT, BOT])).paused)).toEqual(['ok', 'ok'])
  expect(issuer.requests.filter(({ path }) => path === '/token')).toHaveLength(1)
})

test('with AUTH=none a client key owns a connection, and a caller without one has none', async () => {
  const open = await startStack({
    servers: { crm: { ...guarded, settings: oauth }, unset: guarded },
    vars: { TOKEN_KEY: 't'.repeat(32), ALLOWED_ORIGINS: '*' },
  })
  await connectAccount(open, 'crm')
  const toolsFor = async (key) => {
    await open.run({ headers: { 'x-client-key': key } })
    return open.model.requests.at(-1).toolNames[0]
  }
  expect(await toolsFor('k'.repeat(22))).toBe('crm__lookup')
  expect(await toolsFor('j'.repeat(22))).toBe('crm__connect')
  expect(await toolsFor(undefined)).toBeUndefined()
  const keyless = { method: 'POST', headers: { 'x-client-key': undefined } }
  expect((await open.request('/connections/crm', keyless)).status).toBe(401)

  const { servers } = await (await open.request('/status')).json()
  expect([servers.crm.tools, servers.unset.hint]).toEqual([
    3,
    expect.stringContaining('wants OAuth'),
  ])

  // Any page is allowed here, so the user is shown which one asks, and must go on by hand.
  const page = await (await (await openPopup(open, 'crm')).post('https://other.test')).text()
  expect([page.includes('https://other.test'), page.includes('refresh')]).toEqual([true, false])
})
