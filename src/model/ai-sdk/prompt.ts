import type {
  LanguageModelV4FilePart,
  LanguageModelV4Message as Message,
  SharedV4ProviderOptions as ProviderOptions,
} from '@ai-sdk/provider'
import type { AiSdkModel } from '../../config/options.ts'
import { parseExactJson } from '../../util/exact-json.ts'
import { isRecord } from '../../util/json.ts'
import type { Media, PromptMessage } from '../model.ts'
import type { Signer } from '../signatures.ts'

export function toMessages(message: PromptMessage, model: AiSdkModel, signer: Signer): Message[] {
  if (message.role === 'user') {
    const content = message.content.map((part) =>
      part.type === 'text' ? part : toFile(part, model),
    )
    return [{ role: 'user', content }]
  }
  const optionsOf = (signature: string | undefined) => {
    const options = signer.unpack(signature)?.options
    return isRecord(options) ? (options as ProviderOptions) : undefined
  }
  const content: Extract<Message, { role: 'assistant' }>['content'] = message.reasoning
    .filter(({ signature }) => signer.unpack(signature))
    .map(({ text, signature }) => ({
      type: 'reasoning',
      text,
      providerOptions: optionsOf(signature),
    }))
  if (message.text) content.push({ type: 'text', text: message.text })

  const results: Extract<Message, { role: 'tool' }>['content'] = []
  for (const { id, name, arguments: input, signature, result } of message.calls) {
    const call = { toolCallId: id, toolName: name }
    content.push({
      type: 'tool-call',
      ...call,
      input: parseExactJson(input),
      providerOptions: optionsOf(signature),
    })
    results.push({ type: 'tool-result', ...call, output: { type: 'text', value: result } })
  }
  const answer: Message = { role: 'assistant', content }
  return results.length > 0 ? [answer, { role: 'tool', content: results }] : [answer]
}

function toFile(media: Media, { specificationVersion }: AiSdkModel): LanguageModelV4FilePart {
  const { value, mimeType } = media
  const url = mimeType === undefined ? new URL(value) : undefined
  const tagged = url ? { type: 'url', url } : { type: 'data', data: value }
  // Before version 4, the data is not tagged.
  const data = specificationVersion === 'v4' ? tagged : (url ?? value)
  return {
    type: 'file',
    filename: media.type === 'document' ? media.filename : undefined,
    mediaType: mimeType ?? 'image/*',
    data: data as LanguageModelV4FilePart['data'],
  }
}
