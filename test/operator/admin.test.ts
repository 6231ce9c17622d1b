import { randomBytes, randomUUID } from 'node:crypto'
import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { signedIn } from '../http/tokens.ts'
import { createClient, readProblem, startStack, steps } from '../support/index.ts'
import * as scene from '../thread/fixtures/scene.ts'
import { bytesIn, storageFolder } from '../thread/storage.ts'
import { listedIds, threadOf } from '../thread/threads.ts'
import { ADMIN_KEY, adminOf, AUTH, startBusiness } from './operator.ts'

const ROUTES = [
  ['GET', '/admin/usage'],
  ['GET', '/admin/export'],
  ['DELETE', '/admin/data'],
]

describe('with tenants', async () => {
  let slow
  const persist = storageFolder()
  const stack = await startBusiness({
    persist,
    serviceBindings: { SLOW: async () => new Response(await slow()) },
    vars: { ALLOWED_ORIGINS: '*' },
  })
  const { admin, model } = stack

  test.each(ROUTES)('%s %s wants the key, no Origin, and to be told whom', async (method, path) => {
    const ask = async (query, headers?) =>
      readProblem(await admin.request(path + query, { method, headers }))
    for (const authorization of [
      undefined,
      'Bearer',
      `Bearer ${ADMIN_KEY}x`,
      `Bearer ${ADMIN_KEY.slice(0, -1)}`,
      ADMIN_KEY,
    ])
      expect((await ask('?tenant=t', { authorization })).status).toBe(401)
    for (const origin of [stack.url, 'https://app.example'])
      expect((await ask('?tenant=t', { origin })).status).toBe(403)
    for (const query of [
      '',
      '?tenant=',
      '?tenant=t&user=%20',
      '?tenant=*',
      '?tenant=t&usr=u',
      '?tenant=t&tenant=u',
      '?tenant=t&from=yesterday',
    ])
      expect(await ask(query), query).toMatchObject({ status: 422, code: 'invalid_query' })
  })

  test('a user is erased in one tenant, under any other pins, or in all when that is said', async () => {
    const [user, north, south] = [`"ü ${randomUUID()}`, randomUUID(), 7]
    const clients = await Promise.all([
      stack.signIn(north, user, 1),
      stack.signIn(north, user, 2),
      stack.signIn(south, user),
      stack.signIn(north, 'colleague'),
    ])
    const chat = () => Promise.all(clients.map((client) => threadOf(client).run()))
    const counts = () =>
      Promise.all(clients.map(async (client) => (await listedIds(client)).length))
    await chat()
    expect(await admin.exported({ user })).toMatchObject(Array(3).fill({ user }))
    expect(await admin.exported({ tenant: '7' })).toHaveLength(1)
    expect(await admin.usage({ user })).toMatchObject([{ user, runs: 3 }])
    expect(await admin.erase({ user })).toBe(422)
    expect(await admin.erase({ tenant: north, user })).toBe(204)
    expect(await counts()).toEqual([0, 0, 1, 1])

    await chat()
    expect(await admin.erase({ tenant: '*', user })).toBe(204)
    expect(await counts()).toEqual([0, 0, 0, 2])
  })

  test('no run that was under way brings erased data back', async () => {
    const tenant = randomUUID()
    const [ann, bob] = [await stack.signIn(tenant, 'ann'), await stack.signIn(tenant, 'bob')]
    const { promise: held, resolve: release } = Promise.withResolvers<void>()
    let inHook = 0
    slow = () => (inHook++, held)
    model.script = steps([{ wait: held }, { call: 'crm__save', args: { note: 'gone-text' } }])
    const live = threadOf(ann)
    const streams = [await live.open({ prompt: 'gone-text' }), await ann.open()]
    await expect.poll(() => admin.exported({ tenant })).toHaveLength(1)
    const posts = [live, threadOf(bob)].map((thread) =>
      thread.post({ prompt: 'gone-text, slowly' }),
    )
    await expect.poll(() => inHook).toBe(2)

    expect(await admin.erase({ tenant })).toBe(204)
    release()
    const runs = await Promise.all(streams.map((stream) => stream.finish()))
    expect(runs.map(({ ending }) => ending)).toEqual(['cancelled', 'run_interrupted'])
    await Promise.all(posts.map(async (post) => (await post).text()))
    await expect.poll(() => bytesIn(persist).includes('gone-text'), { timeout: 5000 }).toBe(false)
  })

  test('an export holds media inline, or as references', async () => {
    const tenant = randomUUID()
    const source = {
      type: 'data',
      value: randomBytes(300_000).toString('base64'),
      mimeType: 'image/png',
    }
    await threadOf(await stack.signIn(tenant, 'ann')).run({ prompt: [{ type: 'image', source }] })
    const sourceIn = async (query) => (await admin.exported(query))[0].messages[0].content[0].source
    expect(await sourceIn({ tenant })).toEqual(source)
    expect((await sourceIn({ tenant, media: 'refs' })).type).toBe('url')
  })

  test('more owners and threads than one batch holds are all exported and erased', async () => {
    const tenant = randomUUID()
    const owners = await Promise.all(
      Array.from({ length: 52 }, (_, n) => stack.signIn(tenant, `u${n}`)),
    )
    const threads = [...owners, ...Array(202).fill(owners[0])].map((owner) => threadOf(owner))
    for (let at = 0; at < threads.length; at += 20)
      await Promise.all(threads.slice(at, at + 20).map((thread) => thread.run()))
    const ids = (list) => list.map(({ id }) => id).toSorted()
    expect(ids(await admin.exported({ tenant }))).toEqual(ids(threads))
    expect(await admin.erase({ tenant })).toBe(204)
    for (const owner of owners) expect(await listedIds(owner)).toEqual([])
  }, 90_000)
})

describe('threads of version 1', () => {
  async function startOnV1(vars = {}) {
    const persist = storageFolder()
    cpSync(join(import.meta.dirname, '../thread/fixtures/v1'), persist, { recursive: true })
    const auth = { ...scene.AUTH, tenant: 'tenant' }
    const stack = await startStack({ persist, vars: { AUTH: auth, ADMIN_KEY, ...vars } })
    const owner = createClient(stack.url, { authorization: scene.authorization })
    return { stack, owner, persist, admin: adminOf(stack) }
  }

  test('are found when the request names all that was pinned', async () => {
    const { admin, owner } = await startOnV1()
    const who = { tenant: 'org-1', user: 'user-1' }
    expect(await admin.exported({ tenant: 'org-1' })).toEqual([])
    expect(await admin.exported(who)).toMatchObject([
      { user: 'user-1', id: 'chat/1', title: 'Find it' },
    ])
    expect(await admin.erase(who)).toBe(204)
    expect((await threadOf(owner, 'chat/1').problem()).status).toBe(404)
  })

  test.each(['/threads', '/threads/chat%2F1'])(
    'or after GET %s, even with no ADMIN_KEY then',
    async (path) => {
      const { stack, admin, owner, persist } = await startOnV1({ ADMIN_KEY: undefined })
      await (await owner.request(path)).text()
      await expect.poll(() => bytesIn(persist).includes('registered')).toBe(true)
      await stack.restart({ vars: { ADMIN_KEY } })
      expect(await admin.exported({ tenant: 'org-1' })).toMatchObject([
        { user: null, id: 'chat/1' },
      ])
      await listedIds(owner)
      expect(await admin.exported({ tenant: 'org-1' })).toMatchObject([{ user: 'user-1' }])
    },
  )
})

test('an export expires the threads that are older than a later retentionDays', async () => {
  const persist = storageFolder()
  const stack = await startBusiness({ persist })
  await threadOf(await stack.signIn('north', 'ann')).run({ prompt: 'old-text' })
  await stack.restart({ vars: { LIMITS: { retentionDays: 1e-9 } } })
  expect(await stack.admin.exported({ tenant: 'north' })).toEqual([])
  await expect.poll(() => bytesIn(persist).includes('old-text')).toBe(false)
})

test('the routes are off without a key, and a bad setting is named', async () => {
  const stack = await startStack()
  const admin = adminOf(stack)
  const ask = async ([method, path], query = '?user=u') =>
    readProblem(await admin.request(path + query, { method }))
  for (const route of ROUTES) expect((await ask(route)).status).toBe(404)

  await stack.restart({ vars: { ADMIN_KEY: 'short' } })
  expect((await ask(ROUTES[0])).detail).toMatch(/^ADMIN_KEY .* at least 22/)

  await stack.restart({ vars: { ADMIN_KEY: ` "${ADMIN_KEY}"\n` } })
  expect((await ask(ROUTES[2], '?tenant=t')).detail).toMatch(/AUTH.tenant is not set/)
  expect(await admin.erase({ user: 'u' })).toBe(204)
})

test('a thread is exported once, though it was stored before AUTH.tenant was set', async () => {
  const vars = { AUTH: { ...AUTH, tenant: undefined } }
  const stack = await startBusiness({ persist: storageFolder(), vars })
  const ann = await stack.signIn('north', 'ann')
  await threadOf(ann, 'old').run()
  await stack.restart({ vars: { AUTH } })
  await listedIds(ann)
  for (const tenant of ['north', '*'])
    expect(await stack.admin.exported({ tenant, user: 'ann' })).toMatchObject([{ id: 'old' }])
})

test('an older thread is found when its user is pinned from another claim than sub', async () => {
  const auth = { ...AUTH, pin: { tenant: 'org', userId: 'user_id' } }
  const vars = { AUTH: { ...auth, tenant: undefined } }
  const stack = await startBusiness({ persist: storageFolder(), vars })
  const user = createClient(stack.url, await signedIn({ org: 7, sub: '42', user_id: 42 }))
  await threadOf(user, 'old').run()
  await stack.restart({ vars: { AUTH: auth } })
  expect(await stack.admin.erase({ tenant: '7', user: '42' })).toBe(204)
  expect((await threadOf(user, 'old').problem()).status).toBe(404)
})
