import { EventType, type AdapterYieldChunk as Chunk } from '@tanstack/ai'
import type { Endpoint } from '../../config/model.ts'
import { isRecord, parseObject } from '../../util/json.ts'
import { tooLarge } from '../failures.ts'
import { itemsOf, textOf, type Fields } from './completion.ts'

/** The call ids that every provider accepts: OpenAI limits the length, Anthropic the characters. */
export const PORTABLE_CALL_ID = /^[\w-]{1,40}$/

const REASONING_FIELDS = ['reasoning_content', 'reasoning'] as const
/** The field that streams, in each type of OpenRouter's reasoning details. */
const STREAMED = new Map<unknown, string>([
  ['reasoning.text', 'text'],
  ['reasoning.summary', 'summary'],
])

/** What a provider wants back with an answer or a call. It travels as an `encryptedValue`. */
export interface Kept {
  /** Where the provider put its reasoning text. Some refuse the other name. */
  field?: (typeof REASONING_FIELDS)[number]
  /** OpenRouter's `reasoning_details`. */
  details?: Fields[]
  /** A call's `extra_content`, such as Gemini's thought signature. */
  extra?: Fields
}

/** Collects what must go back with one answer. */
export class ProviderData {
  readonly #answer: Kept = {}
  readonly #calls = new Map<string, Kept>()
  readonly #endpoint: Endpoint
  #room: number

  constructor(endpoint: Endpoint, maxChars: number) {
    this.#endpoint = endpoint
    this.#room = maxChars
  }

  /** Keeps a delta's reasoning data, and returns its reasoning text. */
  readReasoning(delta: Fields): string {
    let text = ''
    for (const detail of itemsOf(delta.reasoning_details)) text += this.#keepDetail(detail)
    const field = delta.reasoning_content ? 'reasoning_content' : 'reasoning'
    const given = delta[field]
    if (!given || typeof given !== 'string') return text
    this.#answer.field = field
    return given
  }

  keepForCall(id: string, extra: Fields): void {
    this.#spend(extra)
    this.#calls.set(id, { extra })
  }

  /** The answer's own data rides on its first call, which no client reorders or leaves out. */
  *toChunks(callIds: string[]): Generator<Chunk> {
    const { field, details } = this.#answer
    if (field && callIds.length === 0) yield this.#toChunk('message', 'answer', this.#answer)
    for (const [index, id] of callIds.entries()) {
      const kept = {
        ...this.#calls.get(id),
        ...(index === 0 && (field || details) && this.#answer),
      }
      // Even when empty, it marks an unusual id as the provider's own.
      if (Object.keys(kept).length > 0 || !PORTABLE_CALL_ID.test(id)) {
        yield this.#toChunk('tool-call', id, kept)
      }
    }
  }

  /** Joins the pieces of a block again, as its signature is for the whole text. */
  #keepDetail(detail: Fields): string {
    const details = (this.#answer.details ??= [])
    const last = details.at(-1)
    const key = STREAMED.get(detail.type)
    const text = key ? textOf(detail[key]) : ''
    if (
      key &&
      last &&
      last.type === detail.type &&
      last.index === detail.index &&
      !last.signature
    ) {
      this.#spend(text)
      last[key] = textOf(last[key]) + text
      last.signature = detail.signature || last.signature
      last.format ||= detail.format
    } else {
      this.#spend(detail)
      details.push(detail)
    }
    return text
  }

  #spend(value: unknown): void {
    this.#room -= JSON.stringify(value).length
    if (this.#room < 0) throw tooLarge()
  }

  #toChunk(subtype: 'message' | 'tool-call', entityId: string, kept: Kept): Chunk {
    const encryptedValue = JSON.stringify({ from: tagOf(this.#endpoint), ...kept })
    return { type: EventType.REASONING_ENCRYPTED_VALUE, subtype, entityId, encryptedValue }
  }
}

/**
 * Reads an `encryptedValue` field by field, as a client may have written it. Another model's is
 * left out: a chat must go on after the operator changes provider.
 */
export function readKept(encryptedValue: string | undefined, endpoint: Endpoint): Kept | undefined {
  const kept = encryptedValue ? parseObject(encryptedValue) : undefined
  if (!kept || kept.from !== tagOf(endpoint)) return undefined
  return {
    field: REASONING_FIELDS.find((field) => field === kept.field),
    details: Array.isArray(kept.details) ? kept.details.filter(isRecord) : undefined,
    extra: isRecord(kept.extra) ? kept.extra : undefined,
  }
}

/** Tells models apart without naming them to the client. */
function tagOf({ url, name }: Endpoint): number {
  return Array.from(url + name).reduce((tag, char) => (tag * 31 + char.charCodeAt(0)) | 0, 0)
}
