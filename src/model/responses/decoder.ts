import { newCallId } from '../calls.ts'
import { malformed } from '../errors.ts'
import { usagePart } from '../usage.ts'
import { argumentsOf, fieldsOf, itemsOf, optionalFieldsOf, textOf } from '../wire/fields.ts'
import type { Fields } from '../wire/fields.ts'
import type { Decoder, DecoderContext } from '../wire/format.ts'

/** What has been emitted of one output item. */
interface Item {
  /** Its `output_index` and its `id`, of which servers may leave out the first and change the second. */
  index: unknown
  id: unknown
  hasText?: boolean
  /** Whether it streamed the reasoning itself, and not a summary. */
  isRaw?: boolean
  callId?: string
  isDone?: boolean
}

const PARAGRAPH = '\n\n'
/** Items stay in a list that is searched, so their number is bounded. */
const MAX_ITEMS = 1000

export class ResponsesDecoder implements Decoder {
  readonly #context: DecoderContext
  readonly #items: Item[] = []
  #hasText = false
  #hasCommentary = false
  #finishReason: string | undefined

  constructor(context: DecoderContext) {
    this.#context = context
  }

  get done(): boolean {
    return this.#finishReason !== undefined
  }

  read(event: Fields): void {
    switch (event.type) {
      case 'response.output_text.delta':
      case 'response.refusal.delta':
        return this.#text(this.#itemOf(event), textOf(event.delta))
      case 'response.reasoning_text.delta':
        return this.#reasoning(this.#itemOf(event), textOf(event.delta), true)
      case 'response.reasoning_summary_text.delta':
        return this.#reasoning(this.#itemOf(event), textOf(event.delta), false)
      case 'response.reasoning_summary_part.added': {
        const item = this.#itemOf(event)
        return item.hasText ? this.#reasoning(item, PARAGRAPH, false) : undefined
      }
      case 'response.function_call_arguments.delta': {
        const id = this.#itemOf(event).callId
        if (id) this.#context.emit({ type: 'call-delta', id, delta: textOf(event.delta) })
        return
      }
      case 'response.function_call_arguments.done':
        return this.#callInput(this.#itemOf(event), event)
      case 'response.output_text.annotation.added':
        return this.#context.cite(event.annotation)
      case 'response.output_item.added':
        return this.#startCall(this.#itemOf(event), fieldsOf(event.item))
      case 'response.output_item.done':
        return this.#finishItem(this.#itemOf(event), fieldsOf(event.item))
      case 'response.completed':
      case 'response.incomplete':
      case 'response.failed':
        return this.#finish(fieldsOf(event.response), event.type)
    }
  }

  end(): string | undefined {
    return this.#finishReason
  }

  #itemOf({ output_index: index, item_id, item: whole }: Fields): Item {
    const id = item_id ?? fieldsOf(whole).id
    const known = this.#items.findLast((item) =>
      index === undefined ? item.id === id : item.index === index,
    )
    if (known) return known
    if (this.#items.push({ index, id }) > MAX_ITEMS) throw malformed()
    return this.#items.at(-1)!
  }

  /** An answer may be several messages, which become its paragraphs. */
  #text(item: Item, delta: string): void {
    if (!delta) return
    if (this.#hasText && !item.hasText) delta = PARAGRAPH + delta
    this.#hasText = item.hasText = true
    this.#context.emit({ type: 'text', delta })
  }

  #reasoning(item: Item, delta: string, isRaw: boolean): void {
    if (!delta) return
    item.hasText = true
    item.isRaw ||= isRaw
    this.#context.emit({ type: 'reasoning', delta })
  }

  #startCall(item: Item, { type, name, call_id }: Fields): void {
    if (type !== 'function_call' || item.callId || !name) return
    const given = textOf(call_id)
    const id = given && !this.#items.some(({ callId }) => callId === given) ? given : newCallId()
    item.callId = id
    this.#context.emit({ type: 'call', id, name: textOf(name) })
  }

  #callInput({ callId: id }: Item, fields: Fields): void {
    const input = argumentsOf(fields.arguments)
    if (id && input) this.#context.emit({ type: 'call-input', id, arguments: input })
  }

  /** Emits what the item's deltas left out: some servers send no deltas at all. */
  #finishItem(item: Item, whole: Fields): void {
    if (item.isDone) return
    item.isDone = true
    if (whole.type === 'function_call') {
      this.#startCall(item, whole)
      this.#callInput(item, whole)
    } else if (whole.type === 'message') {
      this.#hasCommentary ||= whole.phase === 'commentary'
      if (!item.hasText) this.#text(item, joinTexts(whole.content, ''))
    } else if (whole.type === 'reasoning') {
      if (!item.hasText) this.#reasoning(item, joinTexts(whole.content, ''), true)
      if (!item.hasText) this.#reasoning(item, joinTexts(whole.summary, PARAGRAPH), false)
      this.#signReasoning(item, whole)
    }
  }

  /** With nothing stored, an item can go back only if it holds its reasoning, encrypted or not. */
  #signReasoning({ isRaw }: Item, whole: Fields): void {
    const { emit, signer } = this.#context
    const encrypted = textOf(whole.encrypted_content) || undefined
    if (!encrypted && !isRaw) return
    const signature = signer.pack({ id: textOf(whole.id), encrypted, raw: isRaw || undefined })
    emit({ type: 'reasoning-signature', signature })
  }

  #finish(response: Fields, eventType: unknown): void {
    const { emit, signer, fail } = this.#context
    if (response.usage) this.#readUsage(optionalFieldsOf(response.usage))
    if (eventType === 'response.failed') fail(response.error)
    // Some servers end no item, and some send nothing but this event.
    const hadItems = this.#items.length > 0
    for (const [index, whole] of itemsOf(response.output).entries()) {
      const item = hadItems
        ? this.#items.find(({ id }) => id === whole.id)
        : this.#itemOf({ output_index: index })
      if (item) this.#finishItem(item, whole)
    }

    // Without this label, the model would take its words before a call for its final answer.
    const id = this.#items.find((item) => item.callId)?.callId
    if (id && this.#hasCommentary) {
      emit({ type: 'call-signature', id, signature: signer.pack({ phase: 'commentary' }) })
    }
    const isIncomplete = eventType === 'response.incomplete' || response.status === 'incomplete'
    const reason = textOf(fieldsOf(response.incomplete_details).reason)
    this.#finishReason = isIncomplete ? `incomplete: ${reason}` : 'stop'
  }

  #readUsage(usage: Fields): void {
    const input = optionalFieldsOf(usage.input_tokens_details)
    this.#context.emit(
      usagePart({
        input: usage.input_tokens,
        output: usage.output_tokens,
        total: usage.total_tokens,
        reasoning: optionalFieldsOf(usage.output_tokens_details).reasoning_tokens,
        cacheRead: input.cached_tokens,
        cacheWrite: input.cache_write_tokens,
      }),
    )
  }
}

function joinTexts(parts: unknown, separator: string): string {
  return itemsOf(parts)
    .map((part) => textOf(part.text ?? part.refusal))
    .join(separator)
}
