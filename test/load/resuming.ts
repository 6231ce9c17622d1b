import { randomUUID } from 'node:crypto'
import { expect } from 'vitest'
import { isLastEvent } from '../../src/protocol/events.ts'
import { summarize } from '../support/index.ts'

/**
 * Makes runs at once, and gives the ending, answer and tool results of each. When memory is short,
 * a thread cuts off a reader that pauses for a second, as this process may. That thread is reloaded.
 */
export async function runAtOnce(stack, route, count) {
  const ids = Array.from({ length: count }, () => randomUUID())
  const streams = await Promise.all(ids.map((threadId) => stack.open({ route, threadId })))
  const received = await Promise.all(streams.map((stream) => stream.drain()))
  const runs = []
  for (const [index, threadId] of ids.entries()) {
    let events = received[index]
    if (route === 'threads' && !isLastEvent(events.at(-1))) {
      await expect.poll(() => stack.logs.join(), { timeout: 20_000 }).toContain(threadId)
      events = await (await stack.follow(threadId)).drain()
    }
    const { ending, messages } = await summarize(events)
    const results = messages.filter(({ role }) => role === 'tool')
    const outcomes = results.map(({ metadata, content }) => metadata?.error ?? content)
    runs.push({ ending, answer: messages.at(-1).content, outcomes })
  }
  return runs
}
