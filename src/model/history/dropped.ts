// The model forgets the turns that do not fit, but it keeps the tools that it found in them.
import type { Message } from '../../protocol/events.ts'
import { abridge, MAX_READ, OLD_RESULT_CHARS, readCharsOf } from './abridge.ts'

/**
 * The calls of dropped turns and the starts of their results, oldest first.
 * @param read The messages that were read and then cut, newest first. `unread` goes on from there.
 */
export function readCalls(read: Message[], unread: Iterator<Message>): Message[] {
  const found: Message[] = []
  for (let count = 0, chars = 0; count < MAX_READ.items && chars < MAX_READ.chars; count++) {
    const message: Message | undefined = read[count] ?? unread.next().value
    if (!message) break
    chars += readCharsOf(message)
    if (message.role === 'tool') found.push(abridge(message, { resultChars: OLD_RESULT_CHARS }))
    else if (message.role === 'assistant' && message.toolCalls) found.push(message)
  }
  return found.reverse()
}
