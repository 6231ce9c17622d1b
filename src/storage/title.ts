import { filenameOf, partsOf } from '../protocol/attachments.ts'
import type { Message } from '../protocol/events.ts'
import { hasText } from '../util/text.ts'

const TITLE_CHARS = 80

/** The start of the first user message, or else the name of its file. */
export function titleOf(messages: Message[]): string {
  const asked = messages.find((message) => message.role === 'user')
  const parts = asked ? partsOf(asked) : []
  const texts = parts.flatMap((part) => (part.type === 'text' ? part.text : []))
  const names = parts.flatMap((part) => (part.type !== 'text' && filenameOf(part)) || [])
  const text = [...texts, ...names].find(hasText) ?? ''
  // Joined anew, as a slice would keep the whole message in memory.
  return [...text.trim().slice(0, 1000).replace(/\s+/g, ' ')].slice(0, TITLE_CHARS).join('')
}
