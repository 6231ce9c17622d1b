import { expect, test, vi } from 'vitest'
import { nextTick, reactive, watchEffect } from 'vue'
import { startStack } from '../support/index.ts'
import { contents, openService, startNetwork } from './support.ts'

const stack = await startStack()

test('an effect that calls the service depends on neither its state nor the token function', async () => {
  const store = reactive({ token: 'first' })
  const options = reactive({ scope: 'a', token: () => store.token })
  const chat = openService(stack.url, options)
  await chat.send('One')
  const effect = vi.fn(() => {
    chat.initialize(options)
    chat.openChat('some-thread')
    void chat.listChats()
    void chat.stop()
  })
  const stop = watchEffect(effect)
  await chat.send('Two')
  store.token = 'second'
  chat.newChat()
  await nextTick()
  expect(effect).toHaveBeenCalledTimes(1)

  options.scope = 'b'
  await nextTick()
  expect(effect).toHaveBeenCalledTimes(2)
  stop()
})

test.each([
  [true, undefined],
  [false, null],
])('with persist: %s, a threadId stays until it is %s', async (persist, none) => {
  const chat = openService(stack.url, { persist })
  await chat.send('Own')
  chat.initialize({ threadId: none })
  expect(contents(chat)).toEqual(['Own', 'Done.'])
  chat.initialize({ threadId: 'ticket' })
  await chat.send('Ticket')
  chat.initialize({})
  chat.initialize({ threadId: 'ticket' })
  expect(contents(chat)).toEqual(['Ticket', 'Done.'])
  chat.initialize({ threadId: none })
  expect(contents(chat)).toEqual(['Own', 'Done.'])
})

test.each([
  ['an async getter', async () => ({ mcp__id: 1 })],
  ['a promise', Promise.resolve({ mcp__id: 1 })],
  ['a promised value', { mcp__id: Promise.resolve(1) }],
  ['a Map', new Map([['mcp__id', 1]])],
])('%s as metadata rejects the send, and says what to do', async (_, metadata) => {
  const network = await startNetwork(stack.url)
  const chat = openService(network.url, { metadata })
  await expect(chat.send('Hello')).rejects.toThrow('await its values first')
  expect([network.requests, chat.draft.value.text]).toEqual([[], 'Hello'])
})
