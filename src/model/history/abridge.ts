import type { ContentPart, ToolMessage } from '@ag-ui/core'
import type { Limits } from '../../config/limits.ts'
import type { Message } from '../../protocol/events.ts'
import { head } from '../../util/text.ts'

/**
 * How much of a chat is read. Old results count for little once shortened, but reading them takes
 * time. Items are messages, parts and calls, which cost tokens however little text they hold.
 */
export const MAX_READ = { items: 5000, chars: 10_000_000 }

/** What stays in memory of a result that is too old to send whole. A search's names fit in it. */
export const OLD_RESULT_CHARS = 400

/** A message as the model gets it: a tool result is text only, and at most `resultChars` long. */
export function abridge(message: Message, { resultChars }: Pick<Limits, 'resultChars'>): Message {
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

/** With a result, a thread also has to read the parts that only the client gets. */
export function readCharsOf(message: Message): number {
  const { structured, userContent = [] } = (message.role === 'tool' && message.metadata) || {}
  const userChars = textCharsOf({ id: '', role: 'user', content: userContent })
  return textCharsOf(message) + userChars + (JSON.stringify(structured)?.length ?? 0)
}

export function textCharsOf(message: Message): number {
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
