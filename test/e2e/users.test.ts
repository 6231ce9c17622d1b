import { expect, test } from 'vitest'
import { SECRET, sign } from '../http/tokens.ts'
import { ask, button, field, shows, startSite, transcript } from './site.ts'

const { visit } = await startSite({ vars: { AUTH: { secret: SECRET, pin: { site: 'site' } } } })
const [north, south] = await Promise.all(['north', 'south'].map((site) => sign({ site })))

test("an open list of past chats gives way to the next owner's", async () => {
  const page = await visit({ options: { token: north } })
  await ask(page, 'Private')
  await button(page, 'New chat').click()
  await button(page, 'Past chats').click()
  await page.getByText('Private').waitFor()
  await page.evaluate((token) => chat.initialize({ token }), south)
  await page.getByText('No past chats yet.').waitFor()
  expect(await page.getByText('Private').count()).toBe(0)
})

test('two owners with one threadId each see their own', async () => {
  const page = await visit({ options: { token: south, threadId: 'help' } })
  await ask(page, 'Southern')
  await page.evaluate((token) => chat.initialize({ token }), north)
  await shows(page, 'How can I help?')
  await ask(page, 'Private')
  await page.evaluate((token) => chat.initialize({ token }), south)
  await shows(page, 'Southern')
  expect(await transcript(page)).not.toContain('Private')
})

test('a draft does not outlive the user whom a token function named', async () => {
  const page = await visit()
  const signIn = (token) => page.evaluate((it) => chat.initialize({ token: async () => it }), token)
  await signIn(north)
  await field(page).fill('Half typed')
  await signIn(south)
  await expect.poll(() => field(page).inputValue()).toBe('')
})
