import { randomUUID } from 'node:crypto'
import { SignJWT } from 'jose'
import { describe, expect, test } from 'vitest'
import { createClient, readProblem, ROUTES, startStack, steps } from '../support/index.ts'
import { bytesIn, storageFolder } from './storage.ts'
import { listedIds, listThreads, threadOf } from './threads.ts'

const secret = 'a secret that is long enough to sign with'
const persist = storageFolder()
const stack = await startStack({
  persist,
  servers: { crm: { tools: { find: {}, save: { annotations: {} } }, settings: { auth: 'user' } } },
  vars: { AUTH: { secret, pin: { tenant: 'org' } } },
})

async function signIn(sub: string = randomUUID(), org = 'org-1') {
  const token = await new SignJWT({ sub, org, email: 'claim-marker' })
    .setProtectedHeader({ alg: 'HS256' })
    .setExpirationTime('1h')
    .sign(new TextEncoder().encode(secret))
  return { ...createClient(stack.url, { authorization: `Bearer ${token}` }), token }
}

describe('owners', () => {
  test.each([
    ['another user', ['user-1', 'a'], ['user-2', 'a']],
    ['the same user in another tenant', ['user-3', 'a'], ['user-3', 'b']],
  ])('%s cannot reach a thread, and has their own of that id', async (_, first, second) => {
    const [owner, other] = await Promise.all([signIn(...first), signIn(...second)])
    const [mine, theirs] = [threadOf(owner, 'shared'), threadOf(other, 'shared')]
    stack.model.script = ({ prompt }) => (prompt === 'Mine' ? { fault: 'stall' } : 'Done.')
    const live = await mine.open({ prompt: 'Mine', runId: 'r' })

    for (const route of [[''], ['/events'], ['/stop', 'POST'], ['', 'DELETE']])
      expect(await theirs.problem(...route)).toMatchObject({ status: 404, code: 'not_found' })
    expect(await listedIds(other)).toEqual([])
    await theirs.run({ prompt: 'Theirs', runId: 'r' })
    expect(await theirs.contents()).toEqual(['Theirs', 'Done.'])
    expect(await theirs.delete()).toBe(204)

    expect((await mine.refusal()).code).toBe('thread_busy')
    await Promise.all([mine.stop(), live.finish()])
    expect(await mine.contents()).toEqual(['Mine'])
    expect((await listThreads(owner)).threads).toMatchObject([{ id: 'shared', title: 'Mine' }])
  })

  test('no metadata, pin, subject, claim or token is in storage', async () => {
    const client = await signIn('subject-marker', 'pin-marker')
    stack.model.script = steps({ call: 'crm__find' }, { call: 'crm__save' })
    for (const route of ROUTES) {
      const metadata = { 'name-marker': 'value-marker' }
      const run = await client.run({ route, prompt: 'stored-prompt', metadata })
      expect(run.ending).toBe('interrupt')
    }
    const bytes = bytesIn(persist)
    expect(bytes.includes('stored-prompt')).toBe(true)
    expect(bytes.match(/\w+-marker|test-model-key/g)).toBeNull()
    expect(bytes.includes(client.token.split('.')[2])).toBe(false)
  })
})

describe('the list', () => {
  test('has the latest activity first, under the first title', async () => {
    const client = await signIn()
    await threadOf(client, 'a').run({ prompt: `  A\n title ${'x'.repeat(71)}😀😀` })
    await threadOf(client, 'b').run({ prompt: [{ type: 'text', text: 'In parts' }] })
    await threadOf(client, 'a').run({ prompt: 'Later' })
    const { threads, nextCursor } = await listThreads(client)
    expect(threads).toMatchObject([
      { id: 'a', title: `A title ${'x'.repeat(71)}😀` },
      { id: 'b', title: 'In parts' },
    ])
    expect(Date.parse(threads[0].createdAt)).toBeLessThan(Date.parse(threads[0].updatedAt))
    expect(nextCursor).toBeUndefined()
  })

  test('pages through each thread once, with or without a prefix', async () => {
    const client = await signIn()
    const ids = Array.from({ length: 12 }, (_, index) => `${index % 2 ? 'a:' : 'A_'}${index}`)
    await Promise.all(ids.map((id) => threadOf(client, id).run()))
    for (const prefix of ['', 'a:', 'A_', '_', '%']) {
      const seen = []
      let cursor = ''
      do {
        const page = await listThreads(client, { limit: 3, prefix, cursor })
        seen.push(...page.threads.map(({ id }) => id))
        expect(page.threads.length).toBeLessThanOrEqual(3)
        cursor = page.nextCursor
      } while (cursor)
      expect(seen).toEqual(await listedIds(client, { prefix }))
      expect(seen.toSorted()).toEqual(ids.filter((id) => id.startsWith(prefix)).toSorted())
    }
  })

  test('a thread is renamed by its owner alone, and keeps the name', async () => {
    const client = await signIn()
    const thread = threadOf(client, 'a')
    const file = {
      type: 'document',
      source: { type: 'data', value: 'AAAA', mimeType: 'application/pdf' },
    }
    const content = [{ ...file, metadata: { filename: 'Offer.pdf' } }]
    await thread.run({ prompt: content })
    expect((await thread.contents())[0]).toEqual(content)
    const title = async () => (await listThreads(client)).threads[0].title
    const rename = async (name, whose = thread) =>
      (await whose.send('PATCH', '', { title: name })).status
    expect(await title()).toBe('Offer.pdf')

    expect(await rename(" <b>It's\n mine</b> ")).toBe(204)
    await thread.run()
    for (const name of ['', ' \n', 'x'.repeat(201), 7, undefined])
      expect(await rename(name)).toBe(422)
    expect(await rename('Theirs', threadOf(await signIn(), 'a'))).toBe(404)
    expect(await title()).toBe("<b>It's mine</b>")
  })

  test('is searched by words, whatever their case and accents, page by page', async () => {
    const client = await signIn()
    const titles = { a: 'Überweisung für Café', b: 'ОТЧЁТ 100%', c: '会話 café_menu', d: 'Straße' }
    for (const [id, prompt] of Object.entries(titles)) await threadOf(client, id).run({ prompt })
    const found = {
      CAFE: 'ca',
      ' cafe uberw ': 'a',
      отчёт: 'b',
      '%': 'b',
      _: 'c',
      会: 'c',
      STRASSE: 'd',
      tea: '',
      '': 'dcba',
    }
    for (const [q, ids] of Object.entries(found))
      expect((await listedIds(client, { q })).join(''), q).toBe(ids)
    const { nextCursor: cursor } = await listThreads(client, { q: 'cafe', limit: 1 })
    expect(await listThreads(client, { q: 'cafe', limit: 1, cursor })).toEqual({
      threads: [expect.objectContaining({ id: 'a' })],
    })
  })

  test.each(['limit=0', 'limit=201', 'limit=x', 'cursor=x'])('refuses %s', async (query) => {
    const problem = await readProblem(await (await signIn()).request(`/threads?${query}`))
    expect(problem).toMatchObject({ status: 422, code: 'invalid_query' })
  })
})

test('odd thread ids are stored, listed, paged and deleted as they are', async () => {
  const client = await signIn()
  const ids = [
    ['a/b', 'a%2Fb', 'a%252Fb', '100%', '%zz', '../events', 'a?b#c', 'a b+c', ' ', 'runs'],
    [`"'\\`, "'; DROP TABLE threads; --", 'a\0b', 'a\0c', 'a\nb', '__proto__', '1', '01'],
    ['é', 'e\u0301', '会話😀', '会'.repeat(256)],
  ].flat()
  await Promise.all(ids.map((id) => threadOf(client, id).run({ prompt: id })))
  let cursor = ''
  for (const id of await listedIds(client)) {
    const page = await listThreads(client, { limit: 1, cursor })
    expect(page.threads[0].id).toBe(id)
    cursor = page.nextCursor
  }
  for (const id of ids) {
    const expected = ids.filter((other) => other.startsWith(id))
    expect((await listedIds(client, { prefix: id })).toSorted()).toEqual(expected.toSorted())
    expect(await threadOf(client, id).contents()).toEqual([id, 'Done.'])
  }
  await Promise.all(ids.map((id) => threadOf(client, id).delete()))
  expect(await listedIds(client)).toEqual([])
  expect((await threadOf(client, 'x'.repeat(257)).refusal()).status).toBe(422)
  expect((await threadOf(client, 'x'.repeat(3000)).problem()).status).toBe(404)
})

test('a title follows an edit of the first message, unless that fails or the thread was renamed', async () => {
  const client = await signIn()
  const thread = threadOf(client)
  const say = (id, content) => thread.run({ messages: [{ id, role: 'user', content }] })
  const title = async () => (await listThreads(client)).threads[0].title
  await say('first', 'Pay 1000')
  await say('first', 'Pay 10')
  await expect.poll(title).toBe('Pay 10')

  await say('second', 'Thanks')
  await say('second', 'Thank you')
  stack.model.script = () => ({ status: 401 })
  await say('first', 'Pay 5')
  stack.model.script = steps()
  await say('third', 'Well?')
  expect(await title()).toBe('Pay 10')

  await thread.send('PATCH', '', { title: 'Mine' })
  await say('first', 'Pay 1')
  await say('second', 'Well?')
  expect(await title()).toBe('Mine')
})
