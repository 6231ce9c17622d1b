import { expect, test } from 'vitest'
import { SECRET, signedIn } from '../http/tokens.ts'
import { ROUTES, startStack, userMessage } from '../support/index.ts'
import { bytesIn, databaseFiles, storageFolder } from '../thread/storage.ts'
import { approve, outcomes, pauseOn, WRITE } from './pausing.ts'

const persist = storageFolder()
const stack = await startStack({
  persist,
  entry: new URL('../http/clock.worker.ts', import.meta.url),
  servers: { crm: { tools: { lookup: {}, save: WRITE } } },
  vars: { AUTH: { secret: SECRET, pin: { tenant: 'org' } } },
})
const headers = await signedIn({ org: 'private-tenant' })
const options = { headers, metadata: { record: 'private-record' } }
const save = (note) => ({ call: 'crm__save', args: { note } })

/** The objects' files, whose names are digests. */
const files = () => databaseFiles(persist).filter((name) => /[\da-f]{64}/.test(name))
const stored = () => bytesIn(persist)

test('runs on /agent without a pause touch no storage', async () => {
  const chat = await pauseOn(stack, [{ call: 'crm__lookup' }, { call: 'scroll', id: 'page' }], {
    ...options,
    tools: [{ name: 'scroll' }],
  })
  chat.messages.push({ id: 'result', role: 'tool', toolCallId: 'page', content: 'Scrolled' })
  await chat.run()
  stack.model.script = () => 'Bye.'
  chat.messages.push(userMessage('Thanks'))
  expect((await chat.run()).text).toBe('Bye.')
  expect(files()).toEqual([])
})

test('a pause on /agent leaves nothing once it is answered, cancelled or expired', async () => {
  const answered = await pauseOn(stack, save('note-1'), options)
  const cancelled = await pauseOn(stack, save('note-2'), options)
  expect(stored()).toMatch(/note-1/)
  await answered.run({ resume: [approve(answered.interrupt)] })
  stack.model.script = () => 'Fine.'
  await cancelled.run({ messages: [...cancelled.messages, userMessage('Never mind')] })

  // Made nearly an hour ago, so that its alarm is about to ring.
  await stack.request(`/clock?ahead=${-3_599_500}`)
  await pauseOn(stack, save('note-3'), options)
  await stack.request('/clock?ahead=0')
  await expect.poll(() => stored().match(/note-\d/g), { timeout: 10_000 }).toBeNull()
})

test('a stored pause holds no metadata or token, and outlives a restart', async () => {
  const chats = []
  for (const route of ROUTES)
    chats.push(await pauseOn(stack, save(`kept-${route}`), { ...options, route }))
  for (const route of ROUTES) expect(stored()).toContain(`kept-${route}`)
  expect(stored().match(/private-\w+|user-1|eyJ[\w-]{10}/g)).toBeNull()

  await stack.restart()
  for (const chat of chats)
    expect(outcomes(await chat.run({ resume: [approve(chat.interrupt)] }))).toEqual(['ok'])
})
