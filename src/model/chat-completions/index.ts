import { bearer, type WireFormat } from '../wire/format.ts'
import { ChatCompletionsDecoder } from './decoder.ts'
import { toRequest } from './request.ts'

/** OpenAI's chat completions, as most providers speak it. */
export const chatCompletions: WireFormat = {
  headers: bearer,
  request: toRequest,
  Decoder: ChatCompletionsDecoder,
}
