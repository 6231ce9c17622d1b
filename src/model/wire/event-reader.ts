import { createParser } from 'eventsource-parser'
import { MAX_SOURCES, toSource, type Source } from '../../protocol/sources.ts'
import { parseExactJson } from '../../util/exact-json.ts'
import { isRecord } from '../../util/json.ts'
import { checkFinish, malformed, ModelError, tooLarge } from '../errors.ts'
import type { Emit } from '../model.ts'
import type { ProviderReply } from '../provider-errors.ts'
import type { Signer } from '../signatures.ts'
import type { Decoder, WireFormat } from './format.ts'

interface ReaderContext {
  emit: Emit
  signer: Signer
  maxBytes: number
  explain(reply: ProviderReply): ModelError
}

/** Splits the bytes of a reply into server-sent events, and gives them to a format's decoder. */
export class EventReader {
  readonly #context: ReaderContext
  readonly #decoder: Decoder
  readonly #utf8 = new TextDecoder()
  readonly #parser = createParser({ onEvent: ({ data, event }) => this.#read(data, event) })
  #state: 'open' | 'closing' | 'done' = 'open'
  #hasOutput = false
  /** By URL. Some providers repeat them in every event, so they are emitted at the end. */
  readonly #sources = new Map<string, Source>()
  /** A bound on these ends an endless line, and endless comments or empty events. */
  #bytesSinceOutput = 0

  constructor(format: WireFormat, context: ReaderContext) {
    this.#context = context
    this.#decoder = new format.Decoder({
      signer: context.signer,
      maxChars: context.maxBytes,
      cite: (citation) => this.#cite(citation),
      fail: (error) => this.#fail(JSON.stringify({ error })),
      emit: (part) => {
        if ('delta' in part && !part.delta) return
        if (part.type !== 'usage') {
          this.#hasOutput = true
          this.#bytesSinceOutput = 0
        }
        context.emit(part)
      },
    })
  }

  get done(): boolean {
    return this.#state === 'done' || Boolean(this.#decoder.done)
  }

  feed(bytes: Uint8Array): void {
    this.#bytesSinceOutput += bytes.length
    this.#parser.feed(this.#utf8.decode(bytes, { stream: true }))
    if (this.#bytesSinceOutput > this.#context.maxBytes) throw tooLarge()
  }

  /** Throws unless the answer is whole. */
  end(): void {
    // The last event may lack its blank line.
    if (this.#state === 'open') this.#state = 'closing'
    this.#parser.feed('\n\n')
    for (const source of this.#sources.values()) this.#context.emit({ type: 'source', ...source })
    checkFinish(this.#decoder.end())
  }

  #read(data: string, name: string | undefined): void {
    if (data.startsWith('[DONE]')) this.#state = 'done'
    if (this.done || !data || name === 'ping') return
    if (data.length > this.#context.maxBytes) throw tooLarge()
    // Some servers send a call's arguments as an object, which may hold a long id.
    const parsed = parseExactJson(data)
    const event = isRecord(parsed) ? parsed : undefined
    if (name === 'error' || event?.error || event?.type === 'error') this.#fail(data)
    if (event) this.#decoder.read(event)
    else if (this.#state === 'open') throw malformed(this.#explain(data).cause)
  }

  #cite(citation: unknown): void {
    const source = toSource(citation)
    if (source && this.#sources.size < MAX_SOURCES) this.#sources.set(source.url, source)
  }

  /** Before any output, an error in the stream is a refusal like any other. */
  #fail(text: string): never {
    const error = this.#explain(text)
    if (!this.#hasOutput || error.retry === 'bad-answer') throw error
    const { cause, provider } = error
    throw new ModelError('model_error', 'The model reported an error.', { cause, provider })
  }

  #explain(text: string): ModelError {
    return this.#context.explain({ text })
  }
}
