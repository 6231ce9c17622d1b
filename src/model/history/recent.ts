import type { ContentPart, ToolMessage } from '@ag-ui/core'
import type { Limits } from '../../config/limits.ts'
import type { Message } from '../../protocol/events.ts'
import { head } from '../../util/text.ts'
import { IMAGE_CHARS } from './fit.ts'
import { shorten, skippedNote, STUB_CHARS } from './notes.ts'

/** Old results count for little once shortened, but reading them still takes time. */
const MAX_READ_PER_HISTORY_CHAR = 20

export interface RecentHistory {
  /** Oldest first, and abridged. */
  messages: Message[]
  /** Whether the chat has older turns. */
  trimmed: boolean
}

/**
 * Reads the latest turn, and as many earlier ones as could fit with their results at their
 * shortest. It reads no further, so a long thread is never loaded whole.
 */
export function readRecent(newestFirst: Iterable<Message>, limits: Limits): RecentHistory {
  const { historyChars, bodyBytes } = limits
  const maxRead = MAX_READ_PER_HISTORY_CHAR * historyChars + 2 * bodyBytes
  const messages: Message[] = []
  let inWholeTurns = 0
  const total = { read: 0, least: 0, results: 0, images: 0 }

  for (const given of newestFirst) {
    const isEarlier = inWholeTurns > 0
    let message = abridge(given, limits)
    if (message.role === 'tool') {
      const content = String(message.content)
      total.read += textCharsOf(given)
      total.least += Math.min(content.length, STUB_CHARS)
      if (isEarlier && total.results > historyChars) {
        message = { ...message, content: shorten(content, STUB_CHARS) }
      }
      total.results += content.length
    } else {
      const chars = textCharsOf(message)
      const images = imageSizesOf(message)
      const imageBytes = images.reduce((sum, size) => sum + size, 0)
      total.read += chars + imageBytes
      total.least += isEarlier && chars > historyChars ? STUB_CHARS : chars
      total.images += imageBytes
      if (isEarlier && total.images > bodyBytes) message = withoutImages(message)
      else total.least += images.length * IMAGE_CHARS
    }
    if (isEarlier && (total.least > historyChars || total.read > maxRead)) {
      return { messages: messages.slice(0, inWholeTurns).reverse(), trimmed: true }
    }
    messages.push(message)
    if (message.role === 'user') inWholeTurns = messages.length
  }
  return { messages: messages.reverse(), trimmed: false }
}

/** A message as the model gets it: a tool result is text only, and at most `resultChars` long. */
export function abridge(message: Message, { resultChars }: Limits): Message {
  if (message.role !== 'tool') return message
  let content = resultText(message)
  if (content.length > resultChars) {
    const note = `[Cut: this result has ${content.length} characters, and only the first ${resultChars} are shown.]`
    // `join` copies, so the whole result need not stay in memory.
    content = [head(content, resultChars), note].join('\n')
  }
  return { id: message.id, role: 'tool', toolCallId: message.toolCallId, content }
}

function resultText({ content, error }: ToolMessage): string {
  const text = typeof content === 'string' ? content : content.map(partText).join('\n')
  return error ? `Error: ${error}\n${text}`.trimEnd() : text
}

function partText(part: ContentPart): string {
  if (part.type === 'text') return part.text
  return `[The result includes ${part.type} content, which the user is shown and you are not.]`
}

function textCharsOf(message: Message): number {
  const { content } = message
  let chars = typeof content === 'string' ? content.length : 0
  if (Array.isArray(content)) {
    for (const part of content) if (part.type === 'text') chars += part.text.length
  }
  if (message.role === 'reasoning') chars += message.encryptedValue?.length ?? 0
  if (message.role === 'assistant') {
    for (const call of message.toolCalls ?? []) {
      chars += call.function.arguments.length + (call.encryptedValue?.length ?? 0)
    }
  }
  return chars
}

function imageSizesOf({ content }: Message): number[] {
  if (!Array.isArray(content)) return []
  return content.flatMap((part) => (part.type === 'image' ? part.source.value.length : []))
}

function withoutImages(message: Message): Message {
  if (message.role !== 'user' || typeof message.content === 'string') return message
  const note: ContentPart = { type: 'text', text: skippedNote('image') }
  return {
    ...message,
    content: message.content.map((part) => (part.type === 'image' ? note : part)),
  }
}
