import { isRecord } from '../../util/json.ts'
import { finishError } from '../errors.ts'
import type { Emit } from '../model.ts'
import { usagePart } from '../usage.ts'
import { fieldsOf, itemsOf, optionalFieldsOf, textOf, type Fields } from '../wire/fields.ts'
import type { Decoder, DecoderContext } from '../wire/format.ts'
import { ProviderData } from './provider-data.ts'
import { CallAssembler } from './tool-calls.ts'

export class ChatCompletionsDecoder implements Decoder {
  readonly #emit: Emit
  readonly #cite: DecoderContext['cite']
  readonly #calls: CallAssembler
  readonly #providerData: ProviderData
  #finishReason: string | undefined

  constructor(context: DecoderContext) {
    this.#emit = context.emit
    this.#cite = context.cite
    this.#calls = new CallAssembler(context.emit)
    this.#providerData = new ProviderData(context)
  }

  read(chunk: Fields): void {
    const choice = fieldsOf(itemsOf(chunk.choices)[0])
    const usage = chunk.usage ?? choice.usage
    if (isRecord(usage)) this.#readUsage(usage)
    this.#readDelta(fieldsOf(choice.delta))
    if (Array.isArray(chunk.citations)) for (const url of chunk.citations) this.#cite({ url })
    // A closing event may say `stop` after the real reason.
    if (choice.finish_reason && !this.#hasFailed())
      this.#finishReason = textOf(choice.finish_reason)
  }

  end(): string | undefined {
    if (this.#finishReason && !this.#hasFailed()) this.#providerData.sign(this.#calls.finish())
    return this.#finishReason
  }

  #hasFailed(): boolean {
    return Boolean(this.#finishReason && finishError(this.#finishReason))
  }

  #readDelta(delta: Fields): void {
    this.#text('reasoning', this.#providerData.readReasoning(delta))
    if (Array.isArray(delta.content)) {
      for (const part of itemsOf(delta.content)) {
        for (const { text } of itemsOf(part.thinking)) this.#text('reasoning', textOf(text))
        this.#text('text', textOf(part.text))
      }
    } else {
      this.#text('text', textOf(delta.content) || textOf(delta.refusal))
    }
    if (Array.isArray(delta.annotations)) {
      for (const annotation of delta.annotations)
        this.#cite(optionalFieldsOf(annotation).url_citation)
    }
    for (const call of itemsOf(delta.tool_calls)) {
      const id = this.#calls.feed(call)
      if (id && isRecord(call.extra_content)) this.#providerData.keepForCall(id, call.extra_content)
    }
  }

  #text(type: 'text' | 'reasoning', delta: string): void {
    if (delta) this.#emit({ type, delta })
  }

  #readUsage(usage: Fields): void {
    const input = optionalFieldsOf(usage.prompt_tokens_details)
    this.#emit(
      usagePart({
        input: usage.prompt_tokens,
        output: usage.completion_tokens,
        total: usage.total_tokens,
        reasoning: optionalFieldsOf(usage.completion_tokens_details).reasoning_tokens,
        cacheRead: input.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.cached_tokens,
        cacheWrite: input.cache_write_tokens ?? usage.cache_creation_input_tokens,
      }),
    )
  }
}
