// The framework-free client's reducer, and the widget's grouping of messages into turns.
import assert from 'node:assert/strict'
import { reduce } from '../../src/client/reducer.ts'
import { emptyChat, type ChatState } from '../../src/client/state.ts'
import type { Message, RunEvent } from '../../src/protocol/events.ts'
import { toolResult } from '../../src/protocol/results.ts'
import { toTurns } from '../../src/ui/vue/turns.ts'
import { times } from '../workload.ts'
import { prose, type Feature } from './feature.ts'

const messageId = 'answer'
const START = { type: 'TEXT_MESSAGE_START', messageId, role: 'assistant' } as const
const DELTA = { type: 'TEXT_MESSAGE_CONTENT', messageId, delta: 'word ' } as const

const chatOf = (length: number): ChatState => ({
  ...emptyChat('thread', 'key', true),
  messages: times(length, (index): Message => {
    return { id: `m${index}`, role: index % 2 ? 'assistant' : 'user', content: prose(500) }
  }),
})

/** The worst case: each event arrives by itself, so each is drawn. */
function play(state: ChatState, events: RunEvent[]): Message[] {
  for (const event of events) toTurns((state = reduce(state, { type: 'event', event })).messages)
  return state.messages
}

function streaming(length: number, deltas: number) {
  const [chat, events] = [chatOf(length), [START, ...times(deltas, () => DELTA)]]
  return () => assert.equal(play(chat, events).at(-1)?.content, DELTA.delta.repeat(deltas))
}

export const CLIENT_FEATURES: Feature[] = [
  { title: 'An answer of N deltas', size: 2000, prepare: (size) => streaming(2, size) },
  {
    title: '500 deltas, in a chat of N messages',
    size: 200,
    prepare: (size) => streaming(size, 500),
  },
  {
    title: 'A snapshot of N messages that are already shown',
    size: 200,
    prepare(size) {
      const chat = chatOf(size)
      const snapshot = { type: 'MESSAGES_SNAPSHOT', messages: chatOf(size).messages } as const
      return () => assert.equal(play(chat, [snapshot]).at(-1), chat.messages.at(-1))
    },
  },
  {
    title: 'A step of N calls and their results',
    size: 12,
    prepare(size) {
      const ids = times(size, (index) => `call_${index}`)
      const calls = ids.flatMap((toolCallId): RunEvent[] => [
        { type: 'TOOL_CALL_START', toolCallId, toolCallName: 'read', parentMessageId: messageId },
        { type: 'TOOL_CALL_ARGS', toolCallId, delta: '{}' },
      ])
      const events = [...calls, ...ids.map((id) => toolResult(id, 'Read.'))]
      return () => assert.equal(play(chatOf(2), events).length, size + 3)
    },
  },
]
