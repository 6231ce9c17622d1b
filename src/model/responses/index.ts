import { bearer, type WireFormat } from '../wire/format.ts'
import { ResponsesDecoder } from './decoder.ts'
import { toRequest } from './request.ts'

/** OpenAI's Responses API, with nothing stored at the provider. */
export const responses: WireFormat = {
  headers: bearer,
  request: toRequest,
  Decoder: ResponsesDecoder,
}
