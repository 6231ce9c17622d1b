import type { ContentPart, ToolMessage } from '@ag-ui/core'
import type { Limits } from '../../config/limits.ts'
import { attachmentKind } from '../../protocol/attachments.ts'
import { textOfFile } from '../../protocol/text-files.ts'
import type { Message } from '../../protocol/events.ts'
import { head } from '../../util/text.ts'
import { MEDIA_CHARS } from './fit.ts'
import { shorten, skippedNote, STUB_CHARS } from './notes.ts'
import { keptOf, shortenInSteps } from './steps.ts'

/** Old results count for little once shortened, but reading them still takes time. */
const MAX_READ_PER_HISTORY_CHAR = 20
/** Messages, parts and calls. Each costs tokens, however little text it holds. */
const MAX_ITEMS = 5000

/** The messages so far, which are read only as far as the model can be given them. */
export interface Chat {
  newestFirst: Iterable<Message>
  /** Messages that a retry or an edit has replaced may be counted too. */
  length: number
}

export interface RecentHistory {
  /** Oldest first, and abridged. */
  messages: Message[]
  /** Whether the chat has older turns. */
  trimmed: boolean
}

/**
 * Reads the latest turn, and the earlier ones that could fit with their results at their
 * shortest. It reads no further, so a long thread is never loaded whole.
 */
export function readRecent(chat: Chat, limits: Limits): RecentHistory {
  const tally = new Tally(limits)
  const messages: Message[] = []
  /** For each turn: the messages and characters from its start to the chat's end. */
  const turns: { count: number; leastChars: number }[] = []

  function keep(count: number, leastChars: number): RecentHistory {
    const room = limits.historyChars - leastChars
    const kept = shortenInSteps(messages.slice(0, count), room, chat.length)
    return { messages: kept.reverse(), trimmed: count < messages.length }
  }

  for (const given of chat.newestFirst) {
    const isEarlier = turns.length > 0
    messages.push(
      given.role === 'tool' ? tally.addResult(given, isEarlier) : tally.add(given, isEarlier),
    )
    if (isEarlier && tally.isFull) {
      const wanted = keptOf(turns.at(-1)!.count, chat.length)
      const oldest = turns.find(({ count }) => count >= wanted)!
      return keep(oldest.count, oldest.leastChars)
    }
    if (given.role === 'user') turns.push({ count: messages.length, leastChars: tally.leastChars })
  }
  return keep(messages.length, tally.leastChars)
}

/** Counts what has been read, and takes out of earlier turns what could not be sent anyway. */
class Tally {
  /** The size of the history with each result at its shortest. */
  leastChars = 0
  readonly #limits: Limits
  #items = 0
  #readChars = 0
  #resultChars = 0
  #mediaBytes = 0

  constructor(limits: Limits) {
    this.#limits = limits
  }

  get isFull(): boolean {
    const { historyChars, messages } = this.#limits
    return (
      this.leastChars > historyChars ||
      this.#readChars > historyChars * MAX_READ_PER_HISTORY_CHAR ||
      this.#items > Math.max(messages, MAX_ITEMS)
    )
  }

  addResult(given: ToolMessage, isEarlier: boolean): Message {
    const message = abridge(given, this.#limits) as ToolMessage & { content: string }
    const hasRoom = !isEarlier || this.#resultChars < this.#limits.historyChars
    this.#items++
    this.#readChars += textCharsOf(given) + clientCharsOf(given)
    this.leastChars += Math.min(message.content.length, STUB_CHARS)
    this.#resultChars += message.content.length
    return hasRoom ? message : { ...message, content: shorten(message.content, STUB_CHARS) }
  }

  add(message: Message, isEarlier: boolean): Message {
    const chars = textCharsOf(message)
    this.#items += 1 + ((message.role === 'assistant' && message.toolCalls?.length) || 0)
    this.#readChars += chars
    this.leastChars += isEarlier && chars > this.#limits.historyChars ? STUB_CHARS : chars
    if (message.role !== 'user' || typeof message.content === 'string') return message
    this.#items += message.content.length
    return { ...message, content: message.content.map((part) => this.#addPart(part, isEarlier)) }
  }

  /** In a thread, reading a part's `value` loads it from storage. */
  #addPart(given: ContentPart, isEarlier: boolean): ContentPart {
    if (given.type === 'text' || !attachmentKind(given)) return given
    const note: ContentPart = { type: 'text', text: skippedNote(given.type) }
    const hasRoom = () => !isEarlier || this.#mediaBytes <= this.#limits.bodyBytes
    if (!hasRoom()) return note
    const part = { ...given, source: { ...given.source } }
    this.#mediaBytes += part.source.value.length
    if (!hasRoom()) return note
    const text = textOfFile(part)
    this.leastChars += text?.length ?? MEDIA_CHARS
    return text === undefined ? part : { type: 'text', text }
  }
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

/** The model gets none of this, but a thread has to read it along with the result. */
function clientCharsOf({ metadata }: ToolMessage): number {
  const { structured, userContent = [] } = metadata ?? {}
  const userChars = textCharsOf({ id: '', role: 'user', content: userContent })
  return userChars + (JSON.stringify(structured)?.length ?? 0)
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
