import type { Endpoint } from '../../config/endpoint.ts'
import type { Emit, Media, Prompt, UserPart } from '../model.ts'
import type { Signer } from '../signatures.ts'
import type { Fields } from './fields.ts'

/** One provider API that streams JSON events over HTTP. It does no I/O itself. */
export interface WireFormat {
  headers(apiKey: string | undefined): Record<string, string | undefined>
  /** The request's body. A field that is `null` or `undefined` is left out. */
  request(prompt: Prompt, endpoint: Endpoint, signer: Signer): object
  Decoder: new (context: DecoderContext) => Decoder
}

export interface DecoderContext {
  emit: Emit
  signer: Signer
  /** The most that a decoder may hold back. */
  maxChars: number
  /** Notes a citation, if it has a `url`. */
  cite(citation: unknown): void
  /** Throws what the provider's error stands for. */
  fail(error: unknown): never
}

/** Turns the events of one answer into parts. */
export interface Decoder {
  /** Whether the answer's last event has been read. */
  readonly done?: boolean
  read(event: Fields): void
  /** Emits what was held back, and returns the provider's finish reason if it gave one. */
  end(): string | undefined
}

export function bearer(apiKey: string | undefined) {
  return { Authorization: apiKey && `Bearer ${apiKey}` }
}

export function urlOf({ value, mimeType }: Media): string {
  return mimeType === undefined ? value : `data:${mimeType};base64,${value}`
}

/** A message without media as one text, since some endpoints take no list of parts. */
export function plainText(content: UserPart[]): string | undefined {
  if (!content.every((part) => part.type === 'text')) return undefined
  return content.map((part) => part.text).join('\n')
}

/** Endpoints refuse these options in a request without tools, as when every server is down. */
export function toolOptions({ tools }: Prompt) {
  return tools.length > 0 ? undefined : { tool_choice: null, parallel_tool_calls: null }
}
