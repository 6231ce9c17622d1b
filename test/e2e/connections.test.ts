import { expect, test } from 'vitest'
import { startNotesServer } from '../../examples/oauth-server.ts'
import { PLAIN_HTTP_HOST } from '../support/browser.ts'
import { closeAfterwards, startMcpServer, steps } from '../support/index.ts'
import { button, expectAccessible, say, shows, startSite, transcript } from './site.ts'

const notes = closeAfterwards(await startNotesServer())
const { stack, address, newPage } = await startSite({
  script: ({ toolNames, toolResults }) =>
    toolResults.find((result) => !result.includes('has connected')) ?? {
      call: toolNames.find((name) => name.startsWith('notes__')),
    },
  vars: { TOKEN_KEY: 't'.repeat(32) },
})
// The page is of another site than the Worker, whose cookies are then third-party.
const page = address({ options: {}, host: PLAIN_HTTP_HOST })
const notesServer = { url: `${notes.url}/mcp`, auth: 'oauth', metadata: { allow: [] } }
const settings = { ALLOWED_ORIGINS: new URL(page).origin }
await stack.restart({ vars: { ...settings, MCP_SERVERS: { notes: notesServer } } })

/** Another browser, and so another user, who has asked for their notes. */
async function askForNotes() {
  const user = await newPage()
  const devtools = await user.context().newCDPSession(user)
  await devtools.send('Network.enable')
  await devtools.send('Network.setCookieControls', {
    enableThirdPartyCookieRestriction: true,
    disableThirdPartyCookieMetadata: true,
    disableThirdPartyCookieHeuristics: true,
  })
  await user.goto(page)
  await say(user, 'Show my notes')
  await button(user, 'Connect').waitFor()
  return user
}

async function openSignIn(user) {
  const [popup] = await Promise.all([
    user.context().waitForEvent('page'),
    button(user, 'Connect').click(),
  ])
  await popup.getByRole('heading', { name: 'Sign in to Notes' }).waitFor()
  expect(await popup.evaluate('window.opener')).toBeNull()
  return popup
}

test('two users connect in a popup, and each sees only their own notes', async () => {
  const [alice, bob] = [await askForNotes(), await askForNotes()]
  await expectAccessible(alice)
  await button(await openSignIn(alice), 'Allow as Alice').click()
  await shows(alice, 'Renewal is due')

  // The answer goes on by itself after a reload too.
  const popup = await openSignIn(bob)
  await bob.reload()
  await button(popup, 'Allow as Bob').click()
  await shows(bob, 'backups')
  expect(await transcript(bob)).not.toMatch(/Alice|Renewal/)
  expect(await transcript(alice)).not.toMatch(/Bob|backups/)

  await button(alice, 'Connections').click()
  await button(alice, 'Disconnect').waitFor()
  await expectAccessible(alice)
  await button(alice, 'Disconnect').click()
  await button(alice, 'Connect').waitFor()
  await alice.reload()
  await say(alice, 'And again')
  await shows(alice, 'Connect your notes account')
})

test('a blocked popup and a refusal are told in plain words, and a forwarded link connects nobody', async () => {
  const user = await askForNotes()
  await user.evaluate('window.realOpen = open; open = () => null')
  await button(user, 'Connect').click()
  await shows(user, 'blocked the sign-in window')
  await user.evaluate('void (open = realOpen)')

  const popup = await openSignIn(user)
  const stranger = await newPage()
  await stranger.goto(popup.url())
  await button(stranger, 'Allow as Bob').click()
  await stranger.getByText('made for another browser').waitFor()
  await expectAccessible(stranger)

  await button(popup, 'Deny').click()
  await shows(user, 'Access was refused')
  expect(await transcript(user)).not.toContain('backups')
})

test("a server's page is named by its host, and opened only on a click", async () => {
  const pay = await startPayServer()
  await stack.restart({ vars: { ...settings, MCP_SERVERS: { shop: { url: pay.url } } } })
  stack.model.script = steps({ call: 'shop__pay' })
  const user = await newPage()
  await user.goto(page)
  await say(user, 'Pay')
  const link = user.getByRole('link', { name: new RegExp(new URL(pay.url).host) })
  await link.waitFor()
  await expectAccessible(user)
  expect(user.context().pages()).toHaveLength(1)
  await Promise.all([user.context().waitForEvent('page'), link.click()])
  await button(user, 'Done').click()
  await shows(user, 'Done.')
  expect(stack.model.requests.at(-1).toolResults).toEqual(['accept'])
})

async function startPayServer() {
  const run = (_, { inputResponses }) => {
    const params = { mode: 'url', message: 'Confirm the payment', url: server.url }
    const inputRequests = { pay: { method: 'elicitation/create', params } }
    return inputResponses?.pay.action ?? { resultType: 'input_required', inputRequests }
  }
  const server = closeAfterwards(await startMcpServer({ tools: { pay: { run } } }))
  return server
}
