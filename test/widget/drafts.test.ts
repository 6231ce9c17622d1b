import { describe, expect, test } from 'vitest'
import { inSeconds, SECRET, sign } from '../http/tokens.ts'
import { compileClient, createBrowser } from '../simulation/browser.ts'
import { closeAfterwards, startStack } from '../support/index.ts'
import { pressEnter, type, view } from './support.ts'

const stack = await startStack({ vars: { AUTH: { secret: SECRET, pin: { site: 'site' } } } })
const loadClient = await compileClient()
const tokenOf = (claims = {}) => sign({ site: 'north', ...claims })
const [north, south, stranger] = await Promise.all(
  [{}, { site: 'south' }, { sub: 'user-2' }].map(tokenOf),
)
const PRIVATE = ['Private', 'Done.']

/** A tab with a chat. Its page's token function gives `page.token`. */
async function startTab(options = {}) {
  const browser = closeAfterwards(createBrowser(loadClient))
  const page = { token: north }
  const setUp = (client) =>
    client.initialize({ url: stack.url, token: () => page.token, ...options })
  const tab = browser.openTab(setUp)
  await tab.client.send('Private')
  await browser.settle()
  /** Changes the token, and tells the client. */
  async function giveToken(token) {
    page.token = await token
    setUp(tab.client)
    await browser.settle()
  }
  async function reload() {
    tab.reload()
    await browser.settle()
  }
  return { browser, tab, page, giveToken, reload }
}

describe.each([true, false])('with persist: %s', (persist) => {
  test.each([
    ['tenant', south],
    ['user', stranger],
  ])('what was typed is not sent as another %s, and waits for its own', async (_, other) => {
    const { tab, page, giveToken } = await startTab({ persist })
    type(tab, 'For north')
    page.token = other
    expect(await pressEnter(tab)).toBe('owner_changed')
    expect(view(tab)).toMatchObject({ contents: [], draft: '', error: 'owner_changed' })
    await tab.client.retry()
    expect(stack.model.requests).toHaveLength(1)
    await giveToken(north)
    expect(view(tab)).toMatchObject({ contents: PRIVATE, draft: 'For north' })
  })

  test.each([
    ['is renewed offline', () => tokenOf({ exp: inSeconds(999) }), 'request', 'offline'],
    ['gains a claim offline', () => tokenOf({ nonce: 'a' }), 'request', 'offline'],
    ['has expired', () => tokenOf({ exp: 1 }), undefined, 'unauthorized'],
    ['is refused', () => 'junk', undefined, 'unauthorized'],
    ['is missing', () => undefined, undefined, undefined],
  ])('text that is typed while the token %s is kept in order', async (_, token, fault, error) => {
    const { tab, giveToken } = await startTab({ persist })
    type(tab, 'One')
    tab.fault = () => fault
    await giveToken(token())
    expect(view(tab).error).toBe(error)
    type(tab, 'Two')
    tab.fault = () => undefined
    await giveToken(fault ? token() : tokenOf({ nonce: 'b' }))
    expect(view(tab)).toEqual({
      contents: PRIVATE,
      draft: expect.stringMatching(/^One\n?Two$/),
      error: undefined,
      status: 'idle',
    })
  })

  test('a message that meets a missing token stays in view, and Try again sends it', async () => {
    const { tab, page } = await startTab({ persist })
    type(tab, 'Hello')
    page.token = undefined
    expect(await pressEnter(tab)).toBe('unauthorized')
    expect(view(tab)).toMatchObject({ contents: [], draft: 'Hello', error: 'unauthorized' })
    page.token = north
    await tab.client.retry()
    expect(view(tab)).toMatchObject({ contents: [...PRIVATE, 'Hello', 'Done.'], draft: '' })
  })

  test('what is typed without a token does not pass to the next user', async () => {
    const { tab, giveToken } = await startTab({ persist })
    await giveToken(undefined)
    type(tab, 'Still the first user')
    await giveToken(stranger)
    expect(view(tab).draft).toBe('')
    await giveToken(undefined)
    expect(view(tab).draft).toBe('')
  })

  test('north, south, north shows each its own chat and draft', async () => {
    const { tab, giveToken } = await startTab({ persist })
    type(tab, 'Northern')
    await giveToken(south)
    await tab.client.send('Southern')
    await giveToken(tokenOf({ nonce: 'again' }))
    expect(view(tab)).toMatchObject({ contents: PRIVATE, draft: 'Northern' })
    await giveToken(south)
    expect(view(tab)).toMatchObject({ contents: ['Southern', 'Done.'], draft: '' })
  })
})

test('so it does across reloads, with tokens that differ each time', async () => {
  const { tab, page, reload } = await startTab()
  type(tab, 'Northern')
  page.token = south
  await reload()
  expect(view(tab)).toMatchObject({ contents: [], draft: '' })
  await tab.client.send('Southern')
  page.token = await tokenOf({ nonce: 'again' })
  await reload()
  expect(view(tab)).toMatchObject({ contents: PRIVATE, draft: 'Northern' })
})

test.each([
  ['missing', undefined],
  ['refused', 'junk'],
])('text that is typed while the token is %s survives a reload', async (_, token) => {
  const { tab, page, giveToken, reload } = await startTab()
  type(tab, 'One')
  await giveToken(token)
  type(tab, 'Two')
  page.token = north
  await reload()
  expect(view(tab)).toMatchObject({ contents: PRIVATE, draft: 'One\nTwo' })
})

test.each([
  ['never arrived', 'hang', { contents: PRIVATE, draft: 'Hello\nMore' }],
  ['arrived', undefined, { contents: [...PRIVATE, 'Hello', 'Done.'], draft: 'More' }],
])('after a reload in mid-send, a message that %s is there once', async (_, fault, expected) => {
  const { browser, tab } = await startTab()
  tab.fault = () => fault
  type(tab, 'Hello')
  void pressEnter(tab)
  await new Promise(setImmediate)
  type(tab, 'More')
  tab.close()
  await browser.settle()
  tab.fault = () => undefined
  tab.load()
  await expect.poll(() => view(tab)).toMatchObject(expected)
})

test('what a visitor types before signing in, or before the first token comes, is theirs', async () => {
  const browser = closeAfterwards(createBrowser(loadClient))
  const tab = browser.openTab((client) => client.initialize({ url: stack.url }))
  type(tab, 'Hello')
  const token = Promise.withResolvers()
  tab.client.setToken(() => token.promise)
  const sending = pressEnter(tab)
  token.resolve(north)
  await sending
  expect(view(tab)).toMatchObject({ contents: ['Hello', 'Done.'], draft: '' })
})

test('a draft stays through New chat, and with its own scope', async () => {
  const { tab, browser } = await startTab()
  type(tab, 'Half typed')
  tab.client.newChat()
  tab.client.initialize({ scope: 'other' })
  expect(view(tab).draft).toBe('')
  tab.client.initialize({ scope: undefined })
  await browser.settle()
  expect(view(tab)).toMatchObject({ contents: [], draft: 'Half typed' })
})

test('a message that is too long says so, and stays in the composer', async () => {
  const { tab } = await startTab()
  const text = 'long '.repeat(200_000)
  type(tab, text)
  expect(await pressEnter(tab)).toBe('message_too_long')
  expect(view(tab).draft === text).toBe(true)
})

describe('attachments that were not sent', () => {
  const file = (value) => ({
    type: 'document',
    source: { type: 'data', mimeType: 'text/csv', value },
  })
  const draftOf = (tab) => tab.client.getSnapshot().draft

  test('survive a reload, and are then sent once', async () => {
    const { tab, reload } = await startTab()
    const images = [file('YSxi'), file('Yyxk')]
    tab.client.setDraft({ images })
    await reload()
    expect(draftOf(tab)).toEqual({ text: '', images })

    tab.fault = () => 'request'
    await tab.client.send('Read', draftOf(tab).images).catch(() => {})
    tab.fault = () => undefined
    await reload()
    expect(draftOf(tab)).toEqual({ text: 'Read', images })
    await tab.client.retry()
    await reload()
    expect(view(tab).contents[2]).toHaveLength(3)
    expect(draftOf(tab)).toEqual({ text: '', images: [] })
  })

  test("do not fill the page's storage, nor cost the text its place", async () => {
    const { tab, reload } = await startTab()
    tab.client.setDraft({ text: 'Read', images: [file('A'.repeat(3_000_000))] })
    await reload()
    expect(draftOf(tab)).toEqual({ text: 'Read', images: [] })
  })
})
