import { EventType, type AdapterYieldChunk as Chunk } from '@tanstack/ai'
import { createParser } from 'eventsource-parser'
import type { Endpoint } from '../../config/model.ts'
import { RunError } from '../../util/errors.ts'
import { isRecord, parseObject } from '../../util/json.ts'
import { garbage, PassingError, tooLarge } from '../failures.ts'
import { fieldsOf, finishReasonOf, itemsOf, textOf, usageOf } from './completion.ts'
import type { Fields, FinishReason } from './completion.ts'
import { ProviderData } from './provider-data.ts'
import { refusalOf, statusIn, withoutKey } from './refusals.ts'
import { CallAssembler } from './tool-calls.ts'

/** The step gives messages their real ids. */
const messageId = 'answer'

/** Turns the bytes of a streamed chat completion into adapter chunks. Does no I/O. */
export class CompletionDecoder {
  done = false
  #chunks: Chunk[] = []
  #hasOutput = false
  /** Since the last output. It ends an endless line, and endless comments or empty events. */
  #idleBytes = 0
  #closing = false
  #finishReason: FinishReason | undefined
  #usage: Fields | undefined
  readonly #utf8 = new TextDecoder()
  readonly #parser = createParser({ onEvent: ({ data, event }) => this.#readEvent(data, event) })
  readonly #calls = new CallAssembler((chunk) => this.#push(chunk))
  readonly #providerData: ProviderData
  readonly #endpoint: Endpoint
  readonly #maxBytes: number
  readonly #toolCount: number

  constructor(endpoint: Endpoint, maxBytes: number, toolCount: number) {
    this.#endpoint = endpoint
    this.#maxBytes = maxBytes
    this.#toolCount = toolCount
    this.#providerData = new ProviderData(endpoint, maxBytes)
  }

  feed(bytes: Uint8Array): void {
    this.#idleBytes += bytes.length
    this.#parser.feed(this.#utf8.decode(bytes, { stream: true }))
    if (this.#idleBytes > this.#maxBytes) throw tooLarge()
  }

  /** The chunks since the last call. */
  take(): Chunk[] {
    const chunks = this.#chunks
    this.#chunks = []
    return chunks
  }

  /** The remaining chunks. `RUN_FINISHED` is not among them if the stream never said why it ended. */
  *end(): Generator<Chunk> {
    // The last event may lack its blank line.
    this.#closing = true
    this.#parser.feed('\n\n')
    yield* this.take()
    const finishReason = this.#finishReason
    if (!finishReason) return
    if (finishReason === 'stop') yield* this.#providerData.toChunks(this.#calls.finish())
    const usage = this.#usage && usageOf(this.#usage)
    yield { type: EventType.RUN_FINISHED, threadId: '', runId: '', finishReason, usage }
  }

  #readEvent(data: string, event: string | undefined): void {
    if (data.startsWith('[DONE]')) this.done = true
    if (this.done || !data || event === 'ping') return
    if (data.length > this.#maxBytes) throw tooLarge()
    const completion = parseObject(data)
    if (!completion && this.#closing) return
    if (!completion || event === 'error' || completion.error) throw this.#failure(data)

    const choice = fieldsOf(itemsOf(completion.choices)[0])
    const usage = completion.usage ?? choice.usage
    if (isRecord(usage)) this.#usage = usage
    this.#readDelta(fieldsOf(choice.delta))
    if (!choice.finish_reason) return
    const reason = finishReasonOf(textOf(choice.finish_reason))
    if (!reason) {
      const cause = withoutKey(data, this.#endpoint)
      throw new PassingError('model_error', 'The model failed to finish its answer.', cause)
    }
    // A closing event may say `stop` after the real reason.
    if (reason !== 'stop' || !this.#finishReason) this.#finishReason = reason
  }

  #readDelta(delta: Fields): void {
    this.#text(EventType.REASONING_MESSAGE_CONTENT, this.#providerData.readReasoning(delta))
    if (Array.isArray(delta.content)) {
      for (const part of itemsOf(delta.content)) {
        for (const { text } of itemsOf(part.thinking)) {
          this.#text(EventType.REASONING_MESSAGE_CONTENT, textOf(text))
        }
        this.#text(EventType.TEXT_MESSAGE_CONTENT, textOf(part.text))
      }
    } else {
      this.#text(EventType.TEXT_MESSAGE_CONTENT, textOf(delta.content) || textOf(delta.refusal))
    }
    for (const call of itemsOf(delta.tool_calls)) {
      const id = this.#calls.feed(call)
      if (id && isRecord(call.extra_content)) this.#providerData.keepForCall(id, call.extra_content)
    }
  }

  #text(type: EventType.TEXT_MESSAGE_CONTENT | EventType.REASONING_MESSAGE_CONTENT, delta: string) {
    if (delta) this.#push({ type, messageId, delta })
  }

  #push(chunk: Chunk): void {
    this.#chunks.push(chunk)
    this.#hasOutput = true
    this.#idleBytes = 0
  }

  /** Before any output, an error that names a status is the refusal that it stands for. */
  #failure(text: string): RunError {
    if (!this.#hasOutput && statusIn(text)) {
      return refusalOf({ status: 200, text }, this.#endpoint, this.#toolCount)
    }
    const message = text.includes('"error"') ? 'The model reported an error.' : garbage().message
    return new RunError('model_error', message, { cause: withoutKey(text, this.#endpoint) })
  }
}
