// Estimates of the memory that a run holds, to take from the isolate's budget before it starts.
import type { Limits } from '../config/limits.ts'
import type { Message } from '../protocol/events.ts'
import type { RunRequest } from '../run/request.ts'

/** A string may take two bytes a character, and is sent on as one more. */
export const HEAP_BYTES_A_CHAR = 3
/** What a parsed object or array takes, however short its JSON. */
const OBJECT_BYTES = 64
/** A run's own objects, streams and connections. */
const BASE_BYTES = 64 * 1024

/** Sizes in characters. */
export interface HistorySize {
  text: number
  media: number
}

/** The memory of a run before its first event. Its output and tool results are charged as they come. */
export function runFootprint(request: RunRequest, history: HistorySize, limits: Limits): number {
  const json = JSON.stringify({ ...request, messages: undefined })
  const objects = json.match(/[[{]/g)?.length ?? 0
  const historyChars =
    Math.min(history.text, limits.historyChars) + Math.min(history.media, limits.bodyBytes)
  return BASE_BYTES + (json.length + historyChars) * HEAP_BYTES_A_CHAR + objects * OBJECT_BYTES
}

/** The size of what a client adds to a thread. */
export function sizeOfMessages(messages: Message[]): HistorySize {
  const size = { text: 0, media: 0 }
  for (const { id, content } of messages) {
    size.text += id.length + OBJECT_BYTES + (typeof content === 'string' ? content.length : 0)
    for (const part of Array.isArray(content) ? content : []) {
      size.text += OBJECT_BYTES + (part.type === 'text' ? part.text.length : 0)
      // A reference to stored media has no `value`, and adds nothing.
      if (part.type !== 'text') size.media += part.source.value?.length ?? 0
    }
  }
  return size
}
