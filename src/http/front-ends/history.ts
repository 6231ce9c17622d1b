import type { Message } from '../../protocol/events.ts'
import { restoreMedia } from './media-results.ts'
import { restoreSteps } from './step-records.ts'

/** Undoes what AG-UI clients do to a history, so that the model gets it as the service wrote it. */
export function restoreHistory(messages: Message[]): Message[] {
  const turns: Message[][] = [[]]
  for (const message of messages) {
    if (message.role === 'user') turns.push([])
    turns.at(-1)!.push(message.role === 'tool' ? restoreMedia(message) : message)
  }
  // One turn at a time, as a call's id may come again in a long chat.
  return turns.flatMap(restoreSteps)
}
