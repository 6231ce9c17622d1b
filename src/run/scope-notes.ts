import type { UserMessage } from '@ag-ui/core'
import type { Limits } from '../config/limits.ts'
import type { Message } from '../protocol/events.ts'
import { scopesDiffer } from '../tools/scope.ts'

/** Fixed, so that it says nothing of the metadata, and is the same in every later request. */
const NOTE =
  '[Note from the application: the context of this chat has changed. Earlier tool results may be about something else, so call the tools again rather than rely on them.]\n\n'

/** The model gets little of an old result, so it counts for little towards what the model can see. */
const RESULT_CHARS = 1000

/**
 * A chat's history, newest first, with a note on each user message at which the metadata changed.
 *
 * A tool result has the `scope` of its run, and so has an answer whose scope was new. To place a
 * note this reads ahead to the scope before, but no further than the model could see.
 */
export class ScopeNotes {
  readonly #unread: Iterator<Message>
  readonly #limits: Limits
  /** Messages that were read ahead, newest first, and are still to be passed on. */
  readonly #ahead: Message[] = []

  constructor(newestFirst: Iterable<Message>, limits: Limits) {
    this.#unread = newestFirst[Symbol.iterator]()
    this.#limits = limits
  }

  /** Ask before the history is passed on. */
  latestScope(): string | undefined {
    return this.#find(scopeOn)
  }

  /** Ask before the history is passed on. */
  latestUserMessageId(): string | undefined {
    return this.#find((message) => (message.role === 'user' ? message.id : undefined))
  }

  /** @param current The scope of this run, and so of the latest turn. */
  *annotated(current: string): Generator<Message> {
    let turn: { scope?: string; isMixed?: boolean } = { scope: current }
    for (let message; (message = this.#ahead.shift() ?? this.#read());) {
      if (message.role === 'user') {
        yield turn.isMixed || this.#isChange(turn.scope) ? withNote(message) : message
        turn = {}
        continue
      }
      // A retry or a page tool's result can bring other metadata in the middle of a turn.
      const ofResult = scopeOnResult(message)
      turn.scope ??= scopeOn(message)
      turn.isMixed ||= differs(turn.scope, ofResult)
      yield message
    }
  }

  #isChange(scope: string | undefined): boolean {
    if (!scope) return false
    return differs(scope, this.#find(scopeOn)) && differs(scope, this.#find(scopeOnResult))
  }

  #find(pick: (message: Message) => string | undefined): string | undefined {
    const { historyChars, bodyBytes } = this.#limits
    let chars = 0
    let bytes = 0
    for (let at = 0; chars <= historyChars && bytes <= 2 * bodyBytes; at++) {
      const message = this.#ahead[at] ?? this.#read()
      if (!message) break
      this.#ahead[at] = message
      const found = pick(message)
      if (found) return found
      const size = sizeOf(message)
      chars += message.role === 'tool' ? Math.min(size.text, RESULT_CHARS) : size.text
      bytes += size.text + size.media
    }
    return undefined
  }

  #read(): Message | undefined {
    const { done, value } = this.#unread.next()
    return done ? undefined : value
  }
}

function differs(one: string | undefined, other: string | undefined): boolean {
  return Boolean(one && other && scopesDiffer(one, other))
}

function scopeOn({ role, metadata }: Message): string | undefined {
  const scope: unknown = (role === 'tool' || role === 'assistant') && metadata?.scope
  return typeof scope === 'string' ? scope : undefined
}

function scopeOnResult(message: Message): string | undefined {
  return message.role === 'tool' ? scopeOn(message) : undefined
}

function withNote(message: UserMessage): UserMessage {
  const { content } = message
  if (typeof content === 'string') return { ...message, content: NOTE + content }
  return { ...message, content: [{ type: 'text', text: NOTE.trimEnd() }, ...content] }
}

function sizeOf({ content }: Message): { text: number; media: number } {
  const size = { text: typeof content === 'string' ? content.length : 0, media: 0 }
  for (const part of Array.isArray(content) ? content : []) {
    if (part.type === 'text') size.text += part.text.length
    else size.media += part.source.value.length
  }
  return size
}
