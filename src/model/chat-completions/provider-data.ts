import { isRecord } from '../../util/json.ts'
import { PORTABLE_CALL_ID } from '../calls.ts'
import { tooLarge } from '../errors.ts'
import type { Signer } from '../signatures.ts'
import { itemsOf, textOf, type Fields } from '../wire/fields.ts'
import type { DecoderContext } from '../wire/format.ts'

const REASONING_FIELDS = ['reasoning_content', 'reasoning'] as const
/** The field that streams, in each type of OpenRouter's reasoning details. */
const STREAMED = new Map<unknown, string>([
  ['reasoning.text', 'text'],
  ['reasoning.summary', 'summary'],
])

/** What a provider wants back with an answer or a call. */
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
  readonly #context: DecoderContext
  #room: number
  #hasReasoningText = false

  constructor(context: DecoderContext) {
    this.#context = context
    this.#room = context.maxChars
  }

  /** Keeps a delta's reasoning data, and returns its reasoning text. */
  readReasoning(delta: Fields): string {
    let text = ''
    for (const detail of itemsOf(delta.reasoning_details)) text += this.#keepDetail(detail)
    // DeepSeek wants this field back with a call even when it was empty.
    if (delta.reasoning_content === '') this.#answer.field ??= 'reasoning_content'
    const field = delta.reasoning_content ? 'reasoning_content' : 'reasoning'
    const given = delta[field]
    if (!given || typeof given !== 'string') return text
    this.#answer.field = field
    this.#hasReasoningText = true
    return given
  }

  keepForCall(id: string, extra: Fields): void {
    this.#spend(extra)
    this.#calls.set(id, { extra })
  }

  /** Emits what was kept. The answer's own data goes on its first call, which every client keeps. */
  sign(callIds: string[]): void {
    const { emit, signer } = this.#context
    if (this.#hasReasoningText && callIds.length === 0) {
      emit({ type: 'reasoning-signature', signature: signer.pack(this.#answer) })
    }
    for (const [index, id] of callIds.entries()) {
      const kept = { ...this.#calls.get(id), ...(index === 0 && this.#answer) }
      // An empty signature still marks an unusual id as this provider's own.
      if (Object.keys(kept).length > 0 || !PORTABLE_CALL_ID.test(id)) {
        emit({ type: 'call-signature', id, signature: signer.pack(kept) })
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
}

export function readKept(signature: string | undefined, signer: Signer): Kept | undefined {
  const kept = signer.unpack(signature)
  if (!kept) return undefined
  return {
    field: REASONING_FIELDS.find((field) => field === kept.field),
    details: Array.isArray(kept.details) ? kept.details.filter(isRecord) : undefined,
    extra: isRecord(kept.extra) ? kept.extra : undefined,
  }
}
