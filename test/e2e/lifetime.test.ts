import { expect, test } from 'vitest'
import { SECRET, sign } from '../http/tokens.ts'
import { steps } from '../support/index.ts'
import { heldReply } from '../widget/support.ts'
import { ask, button, field, say, shows, startSite, transcript } from './site.ts'

const { stack, visit } = await startSite({
  servers: { crm: {} },
  vars: { AUTH: { secret: SECRET } },
})
const { model } = stack
const [first, second] = await Promise.all(['user-1', 'user-2'].map((sub) => sign({ sub })))

test('a sign-out in one tab takes the token, the chat and the draft from the other', async () => {
  const page = await visit({ options: { token: first, scope: 'tabs' } })
  await ask(page, 'Private')
  const tab = await page.context().newPage()
  await tab.goto(page.url())
  await shows(tab, 'Private')
  await field(tab).fill('Half typed')

  await page.evaluate((token) => (chat.reset(), chat.initialize({ token, scope: 'tabs' })), second)
  await shows(tab, 'How can I help?')
  expect(await field(tab).inputValue()).toBe('')
  await ask(page, 'As the second user')
  await say(tab, 'As whom?')
  await shows(tab, 'Sign in again')
  await button(tab, 'Past chats').click()
  await tab.getByText('Sign in again').waitFor()
  expect(await tab.locator('.bc-chats li').count()).toBe(0)
  expect(model.requests.map(({ prompt }) => prompt)).toEqual(['Private', 'As the second user'])

  await tab.evaluate((token) => chat.setToken(token), second)
  await tab.getByText('As the second user').waitFor()
})

/** Replaces the page's element with a new one for a record, as a framework does on navigation. */
function mount(page, record, token = first) {
  return page.evaluate(
    (options) => {
      window.ran ??= []
      window.removed = document.querySelector('backchannel-chat')
      const element = document.createElement('backchannel-chat')
      const index = (window.mounts = (window.mounts ?? 0) + 1)
      const execute = () => window.ran.push(`element ${index} on ${options.scope}`)
      element.initialize({ ...options, tools: [{ name: 'highlight', description: '', execute }] })
      window.removed.replaceWith(element)
    },
    { token, scope: record, metadata: { mcp__id: record } },
  )
}

/** Leaves record 123 while its answer is under way, just before the model calls a page tool. */
async function leaveInMidAnswer(nextToken) {
  const reply = heldReply('Let me show you. ', { call: 'highlight' })
  model.script = steps(reply.pieces, { call: 'crm__lookup' })
  const page = await visit()
  await mount(page, 123)
  await say(page, 'Show me')
  await shows(page, 'Let me show you.')
  await field(page).fill('Half typed')
  await mount(page, 456, nextToken)
  await shows(page, 'How can I help?')
  reply.finish()
  await expect.poll(() => model.requests[0].state).toBe('done')
  return page
}

test('a removed element does nothing, and a new one finishes its turn and has its draft', async () => {
  const page = await leaveInMidAnswer(first)
  const requests = []
  page.on('request', (request) => requests.push(request.url()))
  // A late effect of the page that is gone.
  await page.evaluate(`removed.initialize({ scope: 123 }); dispatchEvent(new Event('online'))`)
  await page.waitForTimeout(300)
  expect([await page.evaluate('ran'), requests]).toEqual([[], []])
  expect(await field(page).inputValue()).toBe('')

  await mount(page, 123)
  await shows(page, 'Done.')
  expect(await transcript(page)).toMatch(/Highlight\s+Done\s+Lookup\s+Done/)
  expect(await page.evaluate('ran')).toEqual(['element 3 on 123'])
  expect(stack.servers.crm.calls).toMatchObject([{ metadata: { id: 123 } }])
  expect(await field(page).inputValue()).toBe('Half typed')
})

test("the next user's element on that record gets neither the page tool nor the draft", async () => {
  const page = await leaveInMidAnswer(second)
  await mount(page, 123, second)
  await shows(page, 'How can I help?')
  expect(await field(page).inputValue()).toBe('')
  await ask(page, 'Mine')
  expect(model.requests[1].raw).not.toContain('Show me')
  expect(await page.evaluate('ran')).not.toContain('element 1 on 123')
})

test.each([true, false])('an element that is only moved goes on (persist: %s)', async (persist) => {
  const reply = heldReply()
  model.script = steps(reply.pieces)
  const page = await visit({ options: { token: first, persist, scope: 'moved' } })
  await say(page, 'Go')
  await shows(page, 'First half.')
  await page.evaluate('document.body.append(chat)')
  reply.finish()
  await shows(page, 'First half. Second half.')
})

test('an element that is put back catches up', async () => {
  const reply = heldReply()
  model.script = steps(reply.pieces)
  const page = await visit({ options: { token: first, scope: 'back' } })
  await say(page, 'Go')
  await shows(page, 'First half.')
  await page.evaluate('window.kept = chat; chat.remove()')
  reply.finish()
  await page.evaluate('document.body.append(kept)')
  await shows(page, 'First half. Second half.')
})

test('a draft survives a reload, and each tab keeps its own chat', async () => {
  const page = await visit({ options: { token: first, scope: 'reload' } })
  await ask(page, 'In the first tab')
  await field(page).fill('Half typed')
  const tab = await page.context().newPage()
  await tab.goto(page.url())
  await shows(tab, 'In the first tab')
  await button(tab, 'New chat').click()
  await ask(tab, 'In the second tab')
  await page.reload()
  await shows(page, 'In the first tab')
  expect(await field(page).inputValue()).toBe('Half typed')
})
