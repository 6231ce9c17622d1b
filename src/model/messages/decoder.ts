import { newCallId } from '../calls.ts'
import { badAnswer, tooLarge } from '../errors.ts'
import { countOf, usagePart } from '../usage.ts'
import { fieldsOf, itemsOf, optionalFieldsOf, textOf, type Fields } from '../wire/fields.ts'
import type { Decoder, DecoderContext } from '../wire/format.ts'

const USAGE_FIELDS = [
  'input_tokens',
  'cache_read_input_tokens',
  'cache_creation_input_tokens',
  'output_tokens',
  'output_tokens_details',
]

interface Call {
  id: string
  /** Arguments that came with the block's start, and that no delta has replaced. */
  input: string | undefined
}

export class MessagesDecoder implements Decoder {
  done = false
  readonly #context: DecoderContext
  /** By the index of their block. */
  readonly #calls = new Map<unknown, Call>()
  #messageId: unknown
  /** The signature of the open thinking block. */
  #signature: string | undefined
  /** A later event gives only the counts that have changed. */
  readonly #usage: Fields = {}
  #stopReason: string | undefined

  constructor(context: DecoderContext) {
    this.#context = context
  }

  read(event: Fields): void {
    switch (event.type) {
      case 'content_block_delta':
        return this.#readDelta(event.index, fieldsOf(event.delta))
      case 'content_block_start':
        return this.#startBlock(event.index, fieldsOf(event.content_block))
      case 'content_block_stop':
        return this.#stopBlock(event.index)
      case 'message_start':
        return this.#startMessage(fieldsOf(event.message))
      case 'message_delta':
        this.#stopReason = textOf(fieldsOf(event.delta).stop_reason) || this.#stopReason
        return this.#readUsage(event.usage)
      case 'message_stop':
        this.done = true
    }
  }

  end(): string | undefined {
    return this.#stopReason
  }

  #startMessage({ id, usage, content, stop_reason }: Fields): void {
    // A gateway that retries in mid-stream joins two answers, whose calls must not mix.
    if ((this.#messageId ??= id) !== id) throw badAnswer()
    this.#readUsage(usage)
    // A message that was ready at once comes whole in this event.
    for (const [index, block] of itemsOf(content).entries()) {
      this.#startBlock(index, block)
      this.#stopBlock(index)
    }
    this.#stopReason = textOf(stop_reason) || undefined
  }

  #startBlock(index: unknown, block: Fields): void {
    const { emit, signer } = this.#context
    switch (block.type) {
      case 'text':
        return emit({ type: 'text', delta: textOf(block.text) })
      case 'thinking':
        this.#signature = textOf(block.signature)
        return emit({ type: 'reasoning', delta: textOf(block.thinking) })
      case 'redacted_thinking': {
        const signature = signer.pack({ redacted: textOf(block.data) })
        return emit({ type: 'reasoning-signature', signature })
      }
      case 'tool_use': {
        const given = textOf(block.id)
        const isUnique = given && !this.#calls.values().some((call) => call.id === given)
        const id = isUnique ? given : newCallId()
        this.#calls.set(index, { id, input: JSON.stringify(block.input ?? {}) })
        return emit({ type: 'call', id, name: textOf(block.name) })
      }
    }
  }

  #readDelta(index: unknown, delta: Fields): void {
    const { emit, maxChars } = this.#context
    switch (delta.type) {
      case 'text_delta':
        return emit({ type: 'text', delta: textOf(delta.text) })
      case 'thinking_delta':
        return emit({ type: 'reasoning', delta: textOf(delta.thinking) })
      case 'citations_delta':
        return this.#context.cite(delta.citation)
      case 'signature_delta':
        this.#signature = (this.#signature ?? '') + textOf(delta.signature)
        if (this.#signature.length > maxChars) throw tooLarge()
        return
      case 'input_json_delta': {
        // The provider's own tools, such as web search, stream arguments too.
        const call = this.#calls.get(index)
        const text = textOf(delta.partial_json)
        if (!call || !text) return
        call.input = undefined
        return emit({ type: 'call-delta', id: call.id, delta: text })
      }
    }
  }

  #stopBlock(index: unknown): void {
    const { emit, signer } = this.#context
    const signature = this.#signature
    this.#signature = undefined
    // Servers other than Anthropic's may sign with an empty text, and still want their thinking back.
    if (signature !== undefined) {
      emit({ type: 'reasoning-signature', signature: signer.pack({ signature }) })
    }
    const call = this.#calls.get(index)
    if (call?.input) emit({ type: 'call-input', id: call.id, arguments: call.input })
  }

  #readUsage(given: unknown): void {
    if (!given) return
    const usage = this.#usage
    for (const name of USAGE_FIELDS) usage[name] = optionalFieldsOf(given)[name] ?? usage[name]
    const cacheRead = countOf(usage.cache_read_input_tokens)
    const cacheWrite = countOf(usage.cache_creation_input_tokens)
    this.#context.emit(
      usagePart({
        // `input_tokens` counts only what was neither read from the cache nor written to it.
        input: (countOf(usage.input_tokens) ?? 0) + (cacheRead ?? 0) + (cacheWrite ?? 0),
        output: usage.output_tokens,
        reasoning: optionalFieldsOf(usage.output_tokens_details).thinking_tokens,
        cacheRead,
        cacheWrite,
      }),
    )
  }
}
