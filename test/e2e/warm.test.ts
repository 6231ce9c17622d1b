import { expect, test } from 'vitest'
import { ask, button, field, startSite } from './site.ts'

const { visit } = await startSite()

/** A page whose requests to warm are noted as they are made, so that a test can count them. */
async function watch(options) {
  const page = await visit({ options })
  await page.evaluate(() => {
    const send = fetch
    window.posts = []
    window.fetch = (url, init) => {
      if (init.method === 'POST') posts.push({ path: new URL(url).pathname, body: init.body })
      return send(url, init)
    }
  })
  const posts = () => page.evaluate('posts')
  return { page, posts, paths: async () => (await posts()).map(({ path }) => path) }
}

test('turning to the composer warms the thread that the message then goes to, once', async () => {
  const { page, posts, paths } = await watch({ metadata: { mcp__id: 7 } })
  const thread = `/threads/${await page.evaluate('chat.service.threadId.value')}`
  const reply = page.waitForResponse(`**${thread}/warm`)
  await field(page).focus()
  expect((await reply).status()).toBe(204)
  await field(page).pressSequentially('Hel')
  await field(page).blur()
  await ask(page, 'Hello')
  expect(await paths()).toEqual([`${thread}/warm`, `${thread}/runs`])
  const [warming, run] = (await posts()).map(({ body }) => JSON.parse(body))
  expect(warming).toEqual({ context: run.context })

  await button(page, 'New chat').click()
  const next = `/threads/${await page.evaluate('chat.service.threadId.value')}`
  await expect.poll(paths).toEqual([`${thread}/warm`, `${thread}/runs`, `${next}/warm`])
})

test('typing after a long quiet warms again, but keys in a row do not', async () => {
  const { page, paths } = await watch({})
  // Even metadata that is never the same twice must not cost a request for each key.
  await page.evaluate('chat.initialize({ metadata: () => ({ mcp__nonce: Math.random() }) })')
  const now = Date.now()
  await page.clock.setFixedTime(now)
  await field(page).focus()
  await page.keyboard.type('One two')
  // For the focus, and for the first key.
  await expect.poll(paths).toHaveLength(2)
  await page.clock.setFixedTime(now + 120_000)
  await page.keyboard.type(' three')
  await expect.poll(paths).toHaveLength(3)
})

test('a chat that is not stored is not warmed', async () => {
  const { page, paths } = await watch({ persist: false })
  await ask(page, 'Hello')
  expect(await paths()).toEqual(['/agent'])
})
