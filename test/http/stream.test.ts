import { expect, test } from 'vitest'
import { ROUTES, startStack, steps } from '../support/index.ts'

/** Three seconds by design, and more for a busy machine. */
const CANCELLED_WITHIN = { timeout: 4500 }

const silence = Promise.withResolvers<string>()
const forEver = { run: () => new Promise(() => {}) }
const stack = await startStack({
  servers: {
    modern: { tools: { hang: forEver, slow: { run: () => silence.promise } } },
    legacy: { kind: 'legacy-sessions', tools: { hang: forEver } },
  },
})
const { modern, legacy } = stack.servers

test('a silent tool is bridged by a comment every two seconds', async () => {
  stack.model.script = steps({ call: 'modern__slow' })
  const streams = await Promise.all(ROUTES.map((route) => stack.open({ route })))
  const runs = Promise.all(streams.map((stream) => stream.finish()))
  const fewest = () => Math.min(...streams.map(({ comments }) => comments.length))
  await expect.poll(fewest, { timeout: 7000 }).toBe(2)
  silence.resolve('At last')
  expect(await runs).toMatchObject([{ ending: 'success' }, { ending: 'success' }])
})

test('a hang-up on /agent cancels the model request and the tool calls', async () => {
  stack.model.script = ({ prompt }) =>
    prompt === 'Talk'
      ? ['Well', { fault: 'stall' }]
      : [{ call: 'modern__hang' }, { call: 'legacy__hang' }]
  const talking = await stack.open({ prompt: 'Talk' })
  await talking.until('TEXT_MESSAGE_CONTENT')
  const calling = await stack.open({ prompt: 'Call' })
  const calls = () => [...modern.calls, ...legacy.calls].map(({ cancelled }) => cancelled)
  await expect.poll(calls).toEqual([false, false])

  await Promise.all([talking.hangUp(), calling.hangUp()])
  await expect
    .poll(() => [stack.model.requests[0].state, calls()], CANCELLED_WITHIN)
    .toEqual(['aborted', [true, true]])
  await expect.poll(() => legacy.sessions.size).toBe(0)

  const lines = () =>
    stack.logs.filter((line) => line.includes('"cancelled"')).map((line) => JSON.parse(line))
  await expect.poll(lines).toHaveLength(2)
  expect(lines().flatMap(({ tools }) => tools)).toMatchObject([
    { tool: 'hang', error: 'cancelled' },
    { tool: 'hang', error: 'cancelled' },
  ])
  expect(stack.model.requests).toHaveLength(2)
})
