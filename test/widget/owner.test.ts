import { describe, expect, test } from 'vitest'
import { inSeconds, SECRET, sign } from '../http/tokens.ts'
import { startStack } from '../support/index.ts'
import { contents, openService, startNetwork } from './support.ts'

const stack = await startStack({ vars: { AUTH: { secret: SECRET, pin: { site: 'site' } } } })
const north = await sign({ site: 'north' })
const refreshed = await sign({ site: 'north', org_hint: 'not pinned' })
const south = await sign({ site: 'south' })
const PRIVATE = ['Private', 'Done.']
const isOwnerPath = (path) => path === '/owner'

describe.each([true, false])('with persist: %s', (persist) => {
  async function startChat(options = {}) {
    const network = await startNetwork(stack.url)
    const chat = openService(network.url, { persist, token: north, ...options })
    await chat.send('Private')
    return { network, chat }
  }

  test('the service is asked once for each token, and never without one', async () => {
    const { network, chat } = await startChat()
    await chat.send('Two')
    chat.initialize({ token: refreshed })
    await chat.send('Three')
    expect(contents(chat)).toHaveLength(6)
    chat.initialize({ token: null })
    await expect(chat.send('Four')).rejects.toMatchObject({ status: 401 })
    const asked = network.requests.filter(({ path }) => isOwnerPath(path))
    expect(asked.map(({ headers }) => headers.authorization)).toEqual(
      [north, refreshed].map((token) => `Bearer ${token}`),
    )
  })

  test('the first message does not wait for that answer', async () => {
    const network = await startNetwork(stack.url)
    network.before = (path) => isOwnerPath(path) && new Promise(() => {})
    const chat = openService(network.url, { persist, token: north })
    await chat.send('Private')
    expect(contents(chat)).toEqual(PRIVATE)
  })

  test('another pinned value is another owner, even with a thread of the same id', async () => {
    const threadId = `help-${persist}`
    await openService(stack.url, { token: south, threadId }).send('Southern')
    const { chat } = await startChat({ threadId })
    chat.initialize({ token: south })
    await chat.send('Hello')
    expect(chat.threadId.value).toBe(threadId)
    expect(contents(chat)).toEqual([...(persist ? ['Southern', 'Done.'] : []), 'Hello', 'Done.'])
    expect(stack.model.requests.at(-1).raw).not.toContain('Private')
  })

  test.each([
    ['the same owner gets it back', refreshed, [...PRIVATE, 'Hello', 'Done.']],
    ['another owner never does', south, ['Hello', 'Done.']],
  ])('while the service cannot say, the chat is hidden, and %s', async (_, token, expected) => {
    const { network, chat } = await startChat()
    network.drops = isOwnerPath
    chat.initialize({ token })
    await expect.poll(() => chat.error.value?.code).toBe('offline')
    await expect(chat.send('Hello')).rejects.toMatchObject({ code: 'offline' })
    expect([contents(chat), chat.draft.value.text]).toEqual([[], 'Hello'])
    expect(stack.model.requests).toHaveLength(1)

    network.drops = () => false
    await chat.send('Hello')
    expect([contents(chat), chat.draft.value.text]).toEqual([expected, ''])
  })

  test("what is typed under an unknown token does not pass to the chat's owner", async () => {
    const { network, chat } = await startChat()
    network.drops = isOwnerPath
    chat.initialize({ token: south })
    await expect.poll(() => contents(chat)).toEqual([])
    chat.draft.value.text = 'Southern'
    chat.initialize({ token: north })
    expect([contents(chat), chat.draft.value.text]).toEqual([PRIVATE, ''])
  })

  test('a first token that could not be asked about is asked about later', async () => {
    const network = await startNetwork(stack.url)
    network.drops = isOwnerPath
    const chat = openService(network.url, { persist, token: north })
    await chat.send('Private')
    chat.initialize({ token: refreshed })
    await expect.poll(() => contents(chat)).toEqual([])
    network.drops = () => false
    await chat.retry()
    expect([contents(chat), stack.model.requests.length]).toEqual([PRIVATE, 1])
  })
})

test.each([
  ['user', north, { sub: 'user-2', site: 'north' }],
  ['tenant', north, { site: 'south' }],
  ['tenant of an expired token', sign({ site: 'north', exp: inSeconds(-999) }), { site: 'south' }],
])('a draft does not pass to the next %s, though no request was made', async (_, token, claims) => {
  const chat = openService(stack.url, { token: await token })
  chat.draft.value.text = 'Half typed'
  chat.initialize({ token: await sign(claims) })
  await expect.poll(() => chat.draft.value.text).toBe('')
  expect(chat.error.value).toBeUndefined()
})

test("a deletion meant for one owner's thread spares the next owner's", async () => {
  const theirs = openService(stack.url, { token: south, threadId: 'twin' })
  await theirs.send('Southern')
  let token = north
  const chat = openService(stack.url, { token: () => token, threadId: 'twin' })
  await chat.send('Private')
  token = south
  await expect(chat.deleteChat('twin')).rejects.toMatchObject({ code: 'owner_changed' })
  await theirs.send('Still there?')
  expect(stack.model.requests.at(-1).raw).toContain('Southern')
})
