import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { fingerprintOf, plainlyDiffer } from '../../src/client/tokens.ts'
import { inSeconds, SECRET, sign } from '../http/tokens.ts'
import { startStack, steps } from '../support/index.ts'
import { contents, heldReply, openService, startNetwork } from './support.ts'

const stack = await startStack({ vars: { AUTH: { secret: SECRET, pin: { site: 'site' } } } })
const tokenOf = (claims = {}) => sign({ site: 'north', ...claims })

describe.each([true, false])('with persist: %s', (persist) => {
  test('a refreshed token is used at once, and keeps the chat', async () => {
    const network = await startNetwork(stack.url)
    let token = await tokenOf()
    const chat = openService(network.url, { persist, token: async () => token })
    await chat.send('One')
    token = await tokenOf({ exp: inSeconds(999), nonce: 'new' })
    await chat.send('Two')
    expect(contents(chat)).toEqual(['One', 'Done.', 'Two', 'Done.'])
    expect(network.requests.at(-1).headers.authorization).toBe(`Bearer ${token}`)
  })

  test("a new user's token clears the chat and its draft at once, in mid-answer too", async () => {
    const reply = heldReply()
    stack.model.script = steps(reply.pieces)
    const chat = openService(stack.url, { persist, token: await tokenOf() })
    const turn = chat.send('Private')
    await expect.poll(() => contents(chat)).toHaveLength(2)
    chat.draft.value.text = 'Half typed'
    chat.initialize({ token: await tokenOf({ sub: 'user-2' }) })
    expect([contents(chat), chat.draft.value.text]).toEqual([[], ''])
    reply.finish()
    await turn
    expect([contents(chat), stack.model.requests.length]).toEqual([[], 1])
  })

  test('a message whose token turns out to be a new user’s is not sent as theirs', async () => {
    let token = await tokenOf()
    const chat = openService(stack.url, { persist, token: () => token })
    await chat.send('Private')
    token = await tokenOf({ sub: 'user-2' })
    await expect(chat.send('For the first user')).rejects.toMatchObject({ code: 'owner_changed' })
    expect([contents(chat), chat.draft.value.text]).toEqual([[], ''])
    expect([chat.error.value.code, stack.model.requests.length]).toEqual(['owner_changed', 1])
    await chat.send('Hello')
    expect(contents(chat)).toEqual(['Hello', 'Done.'])
    expect(stack.model.requests[1].raw).not.toContain('Private')
  })

  test("a message that waits for its token is not sent as the next user's", async () => {
    const slow = Promise.withResolvers()
    const chat = openService(stack.url, { persist, token: () => slow.promise })
    const turn = chat.send('Private')
    chat.initialize({ token: await tokenOf({ sub: 'user-2' }) })
    slow.resolve(await tokenOf())
    await turn
    expect([contents(chat), stack.model.requests]).toEqual([[], []])
  })
})

test('a thread that is answering on another device refuses a message, and is followed', async () => {
  const reply = heldReply()
  stack.model.script = steps(reply.pieces)
  const options = { token: await tokenOf(), threadId: 'shared' }
  const [phone, laptop] = [openService(stack.url, options), openService(stack.url, options)]
  const turn = phone.send('First')
  await expect.poll(() => contents(phone)).toHaveLength(2)
  await expect(laptop.send('Second')).rejects.toMatchObject({ code: 'thread_busy' })
  reply.finish()
  await turn
  await expect.poll(() => contents(laptop)).toEqual(['First', 'First half. Second half.'])
  expect(laptop.draft.value.text).toBe('Second')
})

test.each([
  ['unauthorized', () => tokenOf({ exp: 1 })],
  ['token_failed', () => Promise.reject(new Error('No session'))],
])('%s returns the draft, and retry sends it', async (code, token) => {
  const chat = openService(stack.url, { token })
  await expect(chat.send('Hello')).rejects.toMatchObject({ code })
  expect([contents(chat), chat.draft.value.text]).toEqual([[], 'Hello'])
  chat.initialize({ token: await tokenOf() })
  await chat.retry()
  expect(contents(chat)).toEqual(['Hello', 'Done.'])
})

test('tokens are compared by their claims, and no text breaks the comparison', async () => {
  const jwt = (claims) => `e30.${Buffer.from(JSON.stringify(claims)).toString('base64url')}.x`
  const isRenewal = (one, other) => fingerprintOf(one) === fingerprintOf(other)
  const text = fc.string({ unit: 'grapheme' })
  await fc.assert(
    fc.property(text, text, fc.jsonValue(), (sub, other, junk) => {
      expect(plainlyDiffer(jwt({ sub }), jwt({ sub: other }))).toBe(sub !== other)
      expect(plainlyDiffer(jwt({ sub, iss: sub }), jwt({ sub, iss: other }))).toBe(sub !== other)
      expect(plainlyDiffer(jwt({ sub }), jwt({ sub, org_id: other }))).toBe(false)
      expect(isRenewal(jwt({ sub, exp: 1 }), jwt({ sub, exp: 2 }))).toBe(true)
      expect(isRenewal(jwt({ sub }), jwt({ sub, site: other }))).toBe(false)
      expect(isRenewal(jwt({ sub }), jwt(junk))).toBe(false)
      expect(isRenewal(other, `${other}!`)).toBe(false)
    }),
    { seed: 1, numRuns: 200 },
  )
})
