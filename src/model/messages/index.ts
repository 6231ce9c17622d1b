import type { WireFormat } from '../wire/format.ts'
import { MessagesDecoder } from './decoder.ts'
import { toRequest } from './request.ts'

/** Anthropic's Messages API, with the prompt marked for caching. */
export const messages: WireFormat = {
  headers: (apiKey) => ({ 'x-api-key': apiKey, 'anthropic-version': '2023-06-01' }),
  request: toRequest,
  Decoder: MessagesDecoder,
}
