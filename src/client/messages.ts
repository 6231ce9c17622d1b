import type { Message } from '../protocol/events.ts'
import { textOf } from './draft.ts'

/** Whether `stored` is `shown` less some or all of the text of its last answer. */
export function isCutShort(stored: Message[], shown: Message[]): boolean {
  const kept = stored.length === shown.length ? answerLength(stored) : 0
  return kept < answerLength(shown) && stored.every(({ id }, index) => id === shown[index]?.id)
}

/** How long the last message is, if it is an answer with no calls. */
export function answerLength(messages: Message[]): number {
  const last = messages.at(-1)
  return (last?.role === 'assistant' && !last.toolCalls && last.content?.length) || 0
}

/** A text that is equal for two chats that end in the same turn. */
export function lastQuestion(messages: Message[]): string | undefined {
  const question = messages.findLast((message) => message.role === 'user')
  return question && question.id + textOf(question.content)
}

/** The messages, with more `metadata` on one of them. */
export function annotate(messages: Message[], id: string, metadata: object): Message[] {
  return messages.map((message) =>
    message.id === id ? { ...message, metadata: { ...message.metadata, ...metadata } } : message,
  )
}

/** Marks an answer that Stop cut off. One that came from the stored thread has its mark already. */
export function markStopped(messages: Message[]): Message[] {
  const last = messages.at(-1)
  const wasStreamed = last && answerLength(messages) > 0 && !last.metadata?.createdAt
  return wasStreamed ? annotate(messages, last.id, { stopped: true }) : messages
}
