import { expect, onTestFinished, test, vi } from 'vitest'
import { createChatClient } from '../../src/client/index.ts'
import { inSeconds, SECRET, sign } from '../http/tokens.ts'
import { closeAfterwards, serve, startStack, steps } from '../support/index.ts'
import { heldReply, openService, startNetwork } from './support.ts'

const stack = await startStack({ vars: { AUTH: { secret: SECRET, pin: { site: 'site' } } } })
const tokenOf = (claims = {}) => sign({ site: 'north', ...claims })

async function open(options = {}) {
  const network = await startNetwork(stack.url)
  const client = createChatClient({ url: network.url, token: await tokenOf(), ...options })
  const requestsTo = (end) => network.requests.filter(({ path }) => path.includes(end))
  return { client, network, requestsTo, warmings: () => requestsTo('/warm') }
}

test('a new chat is warmed as its first message is sent, and stays new', async () => {
  const token = await tokenOf({ sub: 'newcomer' })
  const { client, warmings, requestsTo } = await open({
    token: async () => token,
    metadata: { mcp__id: 7 },
    context: { Page: 'Billing' },
  })
  await client.warm()
  const before = client.getSnapshot()
  expect((await client.listChats()).threads).toEqual([])
  await client.send('Hello')

  const [[warming], [run]] = [warmings(), requestsTo('/runs')]
  expect(warming).toMatchObject({ method: 'POST', path: `/threads/${run.body.threadId}/warm` })
  expect(warming.body).toEqual({ context: [{ description: 'mcp__id', value: '7' }] })
  for (const name of ['authorization', 'x-client-key'])
    expect(warming.headers[name]).toBe(run.headers[name])
  expect(before).toMatchObject({ status: 'idle', messages: [], error: undefined })
})

test('one chat and one set of metadata are warmed once a minute', async () => {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() })
  onTestFinished(() => void vi.useRealTimers())
  let id = 1
  const { client, warmings } = await open({ metadata: () => ({ mcp__id: id }) })
  const countAfterWarming = async () => {
    await Promise.all([client.warm(), client.warm()])
    return warmings().length
  }
  expect(await countAfterWarming()).toBe(1)
  vi.advanceTimersByTime(59_000)
  id = 2
  expect(await countAfterWarming()).toBe(2)
  id = 1
  expect(await countAfterWarming()).toBe(2)
  vi.advanceTimersByTime(2000)
  expect(await countAfterWarming()).toBe(3)
  client.newChat()
  expect(await countAfterWarming()).toBe(4)
  expect(warmings()[3].path).toContain(client.getSnapshot().threadId)
})

test.each([
  ['with persist: false', (client) => client.initialize({ persist: false })],
  ['while disconnected', (client) => client.disconnect()],
  ['with metadata that cannot be sent', (it) => it.initialize({ metadata: { mcp__id: NaN } })],
  ['when the token function fails', (client) => client.setToken(() => Promise.reject('No'))],
  [
    'after the token was refused',
    async (client) => {
      client.setToken(await tokenOf({ exp: 1 }))
      await expect(client.send('Hello')).rejects.toMatchObject({ code: 'unauthorized' })
    },
  ],
])('nothing is warmed %s', async (_, prepare) => {
  const { client, warmings } = await open()
  await prepare(client)
  await client.warm()
  expect(warmings()).toEqual([])
})

test('nothing is warmed during a run', async () => {
  const reply = heldReply()
  stack.model.script = steps(reply.pieces)
  const { client, warmings } = await open()
  const turn = client.send('Hello')
  await client.warm()
  expect(warmings()).toEqual([])
  reply.finish()
  await turn
  await client.warm()
  expect(warmings()).toHaveLength(1)
})

test.each([
  ['a renewal', () => tokenOf({ exp: inSeconds(999) }), 1],
  ["another user's", () => tokenOf({ sub: 'user-2' }), 0],
  ["another tenant's", () => tokenOf({ site: 'south' }), 0],
  ['missing', () => undefined, 0],
  ['a failure', () => Promise.reject(new Error('No session')), 0],
])('a token that turns out to be %s changes nothing that is shown', async (_, next, count) => {
  const first = await tokenOf()
  let read = async () => first
  const { client, warmings } = await open({ token: () => read() })
  await client.send('Private')
  const before = client.getSnapshot()
  read = next
  await client.warm()
  expect(client.getSnapshot()).toBe(before)
  expect(warmings()).toHaveLength(count)
})

test.each([
  ['the scope', (client) => client.initialize({ scope: 'other' })],
  ['the token', async (client) => client.setToken(await tokenOf({ site: 'south' }))],
  ['the session', (client) => client.reset()],
])('nothing is warmed if %s changes while the token is awaited', async (_, change) => {
  const token = await tokenOf()
  const [asked, slow] = [Promise.withResolvers(), Promise.withResolvers()]
  let read = async () => token
  const { client, warmings } = await open({ token: () => read() })
  await client.send('Private')
  read = () => (asked.resolve(), slow.promise)
  const warming = client.warm()
  await asked.promise
  await change(client)
  slow.resolve(token)
  await warming
  expect(warmings()).toEqual([])
})

test.each([
  [404, 'not_found'],
  [429, 'rate_limited'],
  [503, 'busy'],
  [0, 'a lost connection'],
])('%i (%s) is neither shown nor tried again', async (status, code) => {
  const paths = []
  const service = await serve((request, response) => {
    paths.push(request.url)
    if (status) response.writeHead(status).end(JSON.stringify({ code }))
    else response.destroy()
  })
  const chat = openService(closeAfterwards(service).url)
  const before = chat.getSnapshot()
  await chat.warm()
  await chat.warm()
  expect(chat.getSnapshot()).toBe(before)
  expect(paths).toEqual([`/threads/${before.threadId}/warm`])
})
