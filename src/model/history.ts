import type { ContentPart, ToolMessage } from '@ag-ui/core'
import type { Limits } from '../config/limits.ts'
import type { Message } from '../protocol/events.ts'
import { head } from '../util/text.ts'

/** An image costs the model about as much as this much text, whatever its size in bytes. */
const IMAGE_CHARS = 4000

const IMAGE_LEFT_OUT: ContentPart = { type: 'text', text: '[An image that you cannot be shown.]' }

export interface History {
  /** Oldest first. */
  messages: Message[]
  trimmed: boolean
}

/**
 * Keeps the most recent whole turns that fit, and always the latest. It reads no further than
 * it must, so a long thread is never loaded whole.
 */
export function recentTurns(newestFirst: Iterable<Message>, limits: Limits): History {
  const messages: Message[] = []
  let wholeTurns = 0
  let chars = 0
  let imageBytes = 0
  for (const message of newestFirst) {
    chars += charsOf(message)
    imageBytes += imageBytesOf(message)
    if (wholeTurns > 0 && (chars > limits.historyChars || imageBytes > limits.bodyBytes)) {
      return { messages: messages.slice(0, wholeTurns).reverse(), trimmed: true }
    }
    messages.push(message)
    if (message.role === 'user') wholeTurns = messages.length
  }
  return { messages: messages.reverse(), trimmed: false }
}

/** A message as the model gets it: a tool result is text only, and of bounded length. */
export function abridge(message: Message, limits: Limits): Message {
  if (message.role !== 'tool') return message
  const content = cut(resultText(message), limits.resultChars)
  return { id: message.id, role: 'tool', toolCallId: message.toolCallId, content }
}

function cut(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text
  const note = `[Cut: this result has ${text.length} characters, and only the first ${maxChars} are shown.]`
  // `join` copies. A slice, or a template around one, would keep the whole result in memory.
  return [head(text, maxChars), note].join('\n')
}

/** The history with a note for each image of an earlier turn, or `undefined` if it has none. */
export function withoutEarlierImages(history: readonly Message[]): Message[] | undefined {
  const latest = history.findLast((message) => message.role === 'user')
  const hasOld = (message: Message) => message !== latest && imageBytesOf(message) > 0
  if (!history.some(hasOld)) return undefined
  return history.map((message) => {
    if (message.role !== 'user' || typeof message.content === 'string' || !hasOld(message))
      return message
    const content = message.content.map((part) => (part.type === 'text' ? part : IMAGE_LEFT_OUT))
    return { ...message, content }
  })
}

function resultText({ content, error }: ToolMessage): string {
  const text = typeof content === 'string' ? content : content.map(partText).join('\n')
  return error ? `Error: ${error}\n${text}`.trimEnd() : text
}

function partText(part: ContentPart): string {
  if (part.type === 'text') return part.text
  return `[The result includes ${part.type} content, which the user is shown and you are not.]`
}

function charsOf(message: Message): number {
  const { content } = message
  let chars = typeof content === 'string' ? content.length : 0
  if (Array.isArray(content)) {
    for (const part of content) chars += part.type === 'text' ? part.text.length : IMAGE_CHARS
  }
  if (message.role === 'reasoning') chars += message.encryptedValue?.length ?? 0
  if (message.role === 'assistant') {
    for (const call of message.toolCalls ?? []) {
      chars += call.function.arguments.length + (call.encryptedValue?.length ?? 0)
    }
  }
  return chars
}

function imageBytesOf({ content }: Message): number {
  if (!Array.isArray(content)) return 0
  return content.reduce(
    (sum, part) => sum + (part.type === 'text' ? 0 : part.source.value.length),
    0,
  )
}
