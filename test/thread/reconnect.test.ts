import { createParser } from 'eventsource-parser'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { startStack, steps, summarize, userMessage } from '../support/index.ts'
import { threadOf } from './threads.ts'

const stack = await startStack({ servers: { crm: {} } })
const { model } = stack

const CUTS_A_READER = 10
const MAX_BYTES_A_CUT = 900
const words = (count) => Array.from({ length: count }, (_, index) => `wörd 😀 ${index} `.repeat(12))
const paced = (pieces) => pieces.flatMap((piece) => [piece, { wait: 5 }])

/** Reads as an SSE client does, but loses each connection after the given number of bytes. */
async function readThroughCuts(connect, cuts, onLastCut) {
  let events = []
  let lastEventId
  let cutsInSnapshot = 0
  for (const limit of [...cuts, Infinity]) {
    if (limit === Infinity) onLastCut()
    // Without an id the stream begins anew.
    if (!lastEventId) events = []
    const parser = createParser({
      onEvent({ id, data }) {
        events.push(JSON.parse(data))
        lastEventId = id ?? lastEventId
      },
    })
    const decoder = new TextDecoder()
    let bytes = 0
    for await (const chunk of (await connect({ 'last-event-id': lastEventId })).body) {
      parser.feed(decoder.decode(chunk.subarray(0, limit - bytes), { stream: true }))
      bytes += chunk.length
      if (bytes >= limit) break
    }
    if (limit !== Infinity) expect(bytes).toBeGreaterThanOrEqual(limit)
    if (events.length === 1 && !lastEventId) cutsInSnapshot++
  }
  return { ...(await summarize(events)), cutsInSnapshot }
}

test('200 cuts at random bytes lose, repeat and reorder nothing', async () => {
  const byte = fc.noBias(fc.integer({ min: 1, max: MAX_BYTES_A_CUT }))
  const cuts = fc.array(byte, { minLength: CUTS_A_READER, maxLength: CUTS_A_READER })
  const plans = await fc.sample(fc.tuple(cuts, cuts), { seed: 5, numRuns: 10 })
  const holds = plans.map(() => Promise.withResolvers<void>())
  model.script = ({ prompt, step }) => {
    if (prompt === 'Earlier') return words(1)
    if (step === 0) return paced([{ reasoning: 'Hm…' }, ...words(5), { call: 'crm__lookup' }])
    return [...paced(words(50)), { wait: holds[prompt].promise }, 'End.']
  }

  const readings = plans.map(async ([posterCuts, followerCuts], index) => {
    const thread = threadOf(stack)
    await thread.run({ prompt: 'Earlier' })
    const input = { runId: 'cut', messages: [userMessage(`${index}`)] }
    const unbroken = (await thread.open(input)).finish()
    // Half of the runs are held live through all cuts. The others end when they will.
    let readers = index % 2 ? 0 : 2
    const release = () => --readers <= 0 && holds[index].resolve()
    if (readers === 0) release()
    const post = (headers) => thread.post({ ...input, headers })
    const follow = (headers) => stack.request(`/threads/${thread.id}/events`, { headers })
    const [poster, follower] = await Promise.all([
      readThroughCuts(post, posterCuts, release),
      readThroughCuts(follow, followerCuts, release),
    ])

    const { events } = await unbroken
    expect(poster.events).toEqual(events)
    expect(follower.messages).toEqual(await thread.messages())
    if (index % 2 === 0) expect(follower.events.toSpliced(1, 1)).toEqual(events)
    return follower.cutsInSnapshot
  })
  expect(Math.max(...(await Promise.all(readings)))).toBeGreaterThan(0)
  expect(model.requests).toHaveLength(plans.length * 3)
})

test('each id of an ended run gives just the events after it', async () => {
  model.script = steps({ call: 'crm__lookup' })
  const thread = threadOf(stack)
  const { events, ids } = await thread.run()
  for (const [index, id] of ids.entries())
    expect(await (await thread.follow(id)).drain()).toEqual(events.slice(index + 1))
})

test('an id whose events are not kept gives a snapshot', async () => {
  const thread = threadOf(stack)
  const erased = await thread.run()
  await thread.delete()
  async function expectSnapshot(ids) {
    const messages = await thread.stored()
    for (const id of ids) {
      const { events } = await (await thread.follow(id)).finish()
      expect(events[1], id).toEqual({ type: 'MESSAGES_SNAPSHOT', messages })
    }
  }
  const older = await thread.run()
  await expectSnapshot([erased.ids[1], erased.ids.at(-1), `${older.ids[1]}999`, 'nonsense', '-1'])
  model.script = steps('x'.repeat(500_000))
  const long = await thread.run()
  await expectSnapshot([older.ids[1], older.ids.at(-1), long.ids[1]])
  expect(await (await thread.follow(long.ids.at(-1))).drain()).toEqual([])
})
