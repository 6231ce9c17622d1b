import type { ContentPart, ToolMessage } from '@ag-ui/core'
import type { Limits } from '../../config/limits.ts'
import { attachmentKind } from '../../protocol/attachments.ts'
import { textOfFile } from '../../protocol/text-files.ts'
import type { Message } from '../../protocol/events.ts'
import { abridge, MAX_READ, OLD_RESULT_CHARS, readCharsOf, textCharsOf } from './abridge.ts'
import { readCalls } from './dropped.ts'
import { MEDIA_CHARS } from './fit.ts'
import { shorten, skippedNote, STUB_CHARS } from './notes.ts'
import { nextStep } from './steps.ts'

/** A `historyChars` above the default raises `MAX_READ` with it. */
const READ_PER_HISTORY_CHAR = 20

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
  /** The calls and results of those turns, oldest first. They are read when first asked for. */
  droppedCalls(): Message[]
}

/**
 * Reads the latest turn, and the earlier ones that could fit with their results at their
 * shortest. It reads no further, so a long thread is never loaded whole.
 */
export function readRecent(chat: Chat, limits: Limits): RecentHistory {
  const tally = new Tally(limits)
  const messages: Message[] = []
  /** For each turn, the number of messages from its start to the chat's end. */
  const turns: number[] = []
  const unread = chat.newestFirst[Symbol.iterator]()

  for (let next = unread.next(); !next.done; next = unread.next()) {
    const given = next.value
    const isEarlier = turns.length > 0
    messages.push(
      given.role === 'tool' ? tally.addResult(given, isEarlier) : tally.add(given, isEarlier),
    )
    if (isEarlier && tally.isFull) {
      const wanted = chat.length - nextStep(chat.length - turns.at(-1)!, chat.length)
      const cut = messages.splice(turns.find((count) => count >= wanted)!)
      let calls: Message[] | undefined
      const droppedCalls = () => (calls ??= readCalls(cut, unread))
      return { messages: messages.reverse(), trimmed: true, droppedCalls }
    }
    if (given.role === 'user') turns.push(messages.length)
  }
  return { messages: messages.reverse(), trimmed: false, droppedCalls: () => [] }
}

/** Counts what has been read, and takes out of earlier turns what could not be sent anyway. */
class Tally {
  /** The size of the history with each result at its shortest. */
  #leastChars = 0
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
      this.#leastChars > historyChars ||
      this.#readChars > Math.max(historyChars * READ_PER_HISTORY_CHAR, MAX_READ.chars) ||
      this.#items > Math.max(messages, MAX_READ.items)
    )
  }

  addResult(given: ToolMessage, isEarlier: boolean): Message {
    const message = abridge(given, this.#limits) as ToolMessage & { content: string }
    const hasRoom = !isEarlier || this.#resultChars < this.#limits.historyChars
    this.#items++
    this.#readChars += readCharsOf(given)
    this.#leastChars += Math.min(message.content.length, STUB_CHARS)
    this.#resultChars += message.content.length
    return hasRoom ? message : { ...message, content: shorten(message.content, OLD_RESULT_CHARS) }
  }

  add(message: Message, isEarlier: boolean): Message {
    const chars = textCharsOf(message)
    this.#items += 1 + ((message.role === 'assistant' && message.toolCalls?.length) || 0)
    this.#readChars += chars
    this.#leastChars += isEarlier && chars > this.#limits.historyChars ? STUB_CHARS : chars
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
    this.#leastChars += text?.length ?? MEDIA_CHARS
    return text === undefined ? part : { type: 'text', text }
  }
}
