import * as fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import { createClient } from '../../src/client/client.ts'
import { joinDrafts, withoutMessage } from '../../src/client/draft.ts'
import { createChatClient } from '../../src/client/index.ts'
import { describeCall } from '../../src/client/tool-calls.ts'
import { startStack, steps } from '../support/index.ts'
import { startNetwork } from './support.ts'

const PICTURE = {
  type: 'image',
  source: { type: 'data', mimeType: 'image/png', value: 'AAAA'.repeat(30_000) },
}
const stack = await startStack({ servers: { crm: {} } })

const open = (options = {}) => createChatClient({ url: stack.url, ...options })

test('a snapshot, and each part of it, keeps its identity until it changes', async () => {
  const client = open()
  await client.send('One')
  const before = client.getSnapshot()
  expect(client.getSnapshot()).toBe(before)

  stack.model.script = steps(['A', { wait: 40 }, 'B'])
  const snapshots = []
  const unsubscribe = client.subscribe(() => snapshots.push(client.getSnapshot()))
  await client.send('Two')
  unsubscribe()
  client.setDraft({ text: 'Unheard' })
  expect(new Set(snapshots.map(({ messages }) => messages[3]?.content))).toEqual(
    new Set([undefined, '', 'A', 'AB']),
  )
  for (const { messages, interrupts, draft } of snapshots) {
    expect(messages[0]).toBe(before.messages[0])
    expect(messages[1]).toBe(before.messages[1])
    expect(interrupts).toBe(before.interrupts)
    expect(draft.text).toBe('')
  }
  expect(before.messages).toHaveLength(2)
})

test('setToken leaves the metadata alone', async () => {
  stack.model.script = steps({ call: 'crm__lookup' })
  const client = open({ metadata: { mcp__id: 7 } })
  client.setToken('opaque')
  await client.send('Go')
  expect(stack.servers.crm.calls).toMatchObject([{ metadata: { id: 7 } }])
})

test('Stop holds back a message that is still waiting for its token', async () => {
  const token = Promise.withResolvers()
  const client = open({ token: () => token.promise })
  const sending = client.send('Go')
  await client.stop()
  token.resolve('opaque')
  await sending
  expect([client.getSnapshot().draft.text, stack.model.requests]).toEqual(['Go', []])
})

test('a stored chat holds references to its media, and only those are fetched', async () => {
  const network = await startNetwork(stack.url)
  const client = open({ url: network.url })
  await client.send('Look', [PICTURE])
  const { threadId } = client.getSnapshot()
  client.newChat()
  client.openChat(threadId)
  await expect.poll(() => client.getSnapshot().messages).toHaveLength(2)
  const { id, content } = client.getSnapshot().messages[0]
  expect(JSON.stringify(content).length).toBeLessThan(1000)
  const dataUrl = `data:image/png;base64,${PICTURE.source.value}`
  expect(await client.loadMedia(content[1])).toBe(dataUrl)
  expect(await client.loadMedia(PICTURE)).toBe(dataUrl)

  network.requests.length = 0
  for (const value of [
    'https://example.com/a.png',
    '/status',
    '/threads/../media/x',
    '.example.com/threads/a/media/b',
  ])
    expect(
      await client.loadMedia({ type: 'image', source: { type: 'url', value } }),
    ).toBeUndefined()
  expect(network.requests).toEqual([])

  await expect.poll(() => client.getSnapshot().status).toBe('idle')
  await client.retry()
  await client.edit(id, 'Look again')
  expect(client.getSnapshot().error).toBeUndefined()
  expect(stack.model.requests.map(({ raw }) => raw.includes(dataUrl))).toEqual([true, true, true])
})

test('the client of a removed element sends nothing', async () => {
  using fetch = vi.spyOn(globalThis, 'fetch')
  const client = createClient({ defaultUrl: stack.url, canConnect: () => false })
  client.disconnect()
  await expect(client.send('Go')).rejects.toMatchObject({ code: 'disconnected' })
  expect([client.getSnapshot().draft.text, fetch.mock.calls]).toEqual(['Go', []])
})

test("a call's arguments keep the digits of any integer, and all other values", () => {
  const argsOf = (text) => describeCall({ id: 'a', function: { name: 'x', arguments: text } }).args
  fc.assert(
    fc.property(fc.bigInt({ min: -(2n ** 70n), max: 2n ** 70n }), fc.string(), (id, note) => {
      const text = `${note} "${id}" \\`
      const args = argsOf(`{"id":${id},"note":${JSON.stringify(text)},"rate":1.5e3}`)
      expect({ ...args, id: BigInt(String(args.id)) }).toEqual({ id, note: text, rate: 1500 })
    }),
    { seed: 1, numRuns: 300 },
  )
})

test('a message that returns to a draft can be taken out again, and leaves the rest as it was', () => {
  const draft = fc.record({ text: fc.string({ unit: fc.constantFrom('a', 'b', '\n', '$&') }) })
  fc.assert(
    fc.property(draft, draft, (message, rest) => {
      for (const each of [message, rest]) each.images = []
      expect(withoutMessage(joinDrafts(message, rest), message)).toEqual(rest)
    }),
    { seed: 1, numRuns: 300 },
  )
  const changed = { text: 'Pay 100', images: [] }
  expect(withoutMessage(changed, { text: 'Pay 10', images: [] })).toEqual(changed)
})
