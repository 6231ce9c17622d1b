import { expect, test } from 'vitest'
import { SECRET, sign } from '../http/tokens.ts'
import { compileClient, createBrowser } from '../simulation/browser.ts'
import { closeAfterwards, startStack } from '../support/index.ts'
import { type, view } from './support.ts'

const stack = await startStack({ vars: { AUTH: { secret: SECRET } } })
const loadClient = await compileClient()
const [first, second] = await Promise.all(['user-1', 'user-2'].map((sub) => sign({ sub })))

function startBrowser(options = {}) {
  const browser = closeAfterwards(createBrowser(loadClient))
  const setUp = (client) => client.initialize({ url: stack.url, token: first, ...options })
  return { browser, openTab: () => browser.openTab(setUp) }
}

test('a reload shows the tab its own chat, and a new tab the latest', async () => {
  const { browser, openTab } = startBrowser()
  const tabA = openTab()
  await tabA.client.send('In A')
  const tabB = openTab()
  await browser.settle()
  tabB.client.newChat()
  tabA.reload()
  tabB.reload()
  await browser.settle()
  expect([view(tabA).contents, view(tabB).contents]).toEqual([['In A', 'Done.'], []])

  await tabB.client.send('In B')
  tabA.reload()
  const tabC = openTab()
  await browser.settle()
  expect([tabA, tabB, tabC].map((tab) => view(tab).contents[0])).toEqual(['In A', 'In B', 'In B'])
})

test('a reload just after a first message shows that message', async () => {
  const { browser, openTab } = startBrowser()
  const tab = openTab()
  void tab.client.send('Hello')
  await new Promise(setImmediate)
  tab.close()
  await browser.settle()
  tab.load()
  await expect.poll(() => view(tab)).toMatchObject({ contents: ['Hello', 'Done.'], draft: '' })
})

test('openChat straight after initialize waits for a token function', async () => {
  const { browser, openTab } = startBrowser({ token: async () => first })
  const tab = openTab()
  await tab.client.send('Old')
  const { threadId } = tab.client.getSnapshot()
  tab.client.newChat()
  tab.reload()
  tab.client.openChat(threadId)
  await expect.poll(() => view(tab).contents).toEqual(['Old', 'Done.'])
  await browser.settle()
})

const ABSENCES = {
  'is open': [() => {}, () => {}],
  'has a disconnected client': [
    ({ client }) => client.disconnect(),
    ({ client }) => client.connect(),
  ],
  'is in the back-forward cache': [(tab) => tab.freeze(), (tab) => tab.thaw()],
}

test.each(Object.keys(ABSENCES).flatMap((how) => [true, false].map((persist) => [how, persist])))(
  'after a sign-out, a tab that %s has no token, chat or draft (persist: %s)',
  async (how, persist) => {
    const [leave, comeBack] = ABSENCES[how]
    const { browser, openTab } = startBrowser({ persist })
    const [tab, other] = [openTab(), openTab()]
    await other.client.send('Private')
    type(other, 'Half typed')
    await browser.settle()
    leave(other)
    tab.client.reset()
    tab.client.setToken(second)
    await browser.settle()
    comeBack(other)

    expect(view(other)).toMatchObject({ contents: [], draft: '' })
    expect(JSON.stringify(other.sessionItems)).not.toContain('Half typed')
    await expect(other.client.send('As whom?')).rejects.toMatchObject({ status: 401 })
    await tab.client.send('Hello')
    expect(view(tab).contents).toEqual(['Hello', 'Done.'])
  },
)

test("a tab that was on another site at the sign-out does not show the last user's draft", async () => {
  // With cookies, the client cannot tell one user from the next.
  const { openTab } = startBrowser({ token: undefined })
  const [tab, away] = [openTab(), openTab()]
  type(away, 'Half typed')
  away.reload()
  expect(view(away).draft).toBe('Half typed')
  away.close()
  tab.client.reset()
  away.load()
  expect(view(away).draft).toBe('')
})

test('two clients of a page can each be reset and signed in, in turn', async () => {
  const tab = startBrowser().openTab()
  const clients = [tab.client, tab.createClient()]
  for (const client of clients) {
    client.reset()
    client.initialize({ url: stack.url, token: second })
  }
  for (const client of clients) expect(await client.listChats()).toHaveProperty('threads')
})

test('deleting a chat that is gone already succeeds', async () => {
  const { client } = startBrowser().openTab()
  await client.send('Hello')
  const { threadId } = client.getSnapshot()
  await client.deleteChat(threadId)
  await client.deleteChat(threadId)
  expect((await client.listChats()).threads.map(({ id }) => id)).not.toContain(threadId)
})
