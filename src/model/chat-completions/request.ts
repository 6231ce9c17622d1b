import type { Endpoint } from '../../config/endpoint.ts'
import { PORTABLE_CALL_ID, withValidCallIds } from '../calls.ts'
import type {
  AnsweredCall,
  AssistantMessage,
  DemandedField,
  Prompt,
  UserMessage,
  UserPart,
} from '../model.ts'
import type { Signer } from '../signatures.ts'
import { plainText, toolOptions, urlOf } from '../wire/format.ts'
import { readKept, type Kept } from './provider-data.ts'
import type { Message, Part } from './types.ts'

const WORKERS_AI_MODEL = /@(cf|hf)\//

/** These providers refuse a call without their own data, so another model's call gets a stand-in. */
const STAND_INS: { field: DemandedField; url: RegExp; kept: Kept }[] = [
  {
    field: 'thought_signature',
    url: /googleapis\.com\//,
    kept: { extra: { google: { thought_signature: 'skip_thought_signature_validator' } } },
  },
  {
    field: 'reasoning_content',
    url: /\/api\.deepseek\.com\//,
    kept: { field: 'reasoning_content' },
  },
]

export function toRequest(prompt: Prompt, endpoint: Endpoint, signer: Signer): object {
  const system: Message[] = prompt.system ? [{ role: 'system', content: prompt.system }] : []
  const hasValidId = ({ id, signature }: AnsweredCall) =>
    PORTABLE_CALL_ID.test(id) || Boolean(id && signer.unpack(signature))
  const messages = withValidCallIds(prompt.messages, hasValidId).flatMap((message) =>
    message.role === 'user'
      ? fromUser(message)
      : fromAssistant(message, endpoint, signer, prompt.demanded),
  )
  const tools = prompt.tools.map(({ name, description, inputSchema }) => ({
    type: 'function',
    function: { name, description, parameters: inputSchema },
  }))
  return {
    stream_options: { include_usage: true },
    ...endpoint.options,
    ...toolOptions(prompt),
    // Several answers would interleave in the stream.
    n: null,
    model: endpoint.name,
    stream: true,
    messages: [...system, ...messages],
    tools: tools.length > 0 ? tools : null,
  }
}

function fromUser({ content }: UserMessage): Message {
  return { role: 'user', content: plainText(content) ?? content.map(fromUserPart) }
}

function fromUserPart(part: UserPart): Part {
  if (part.type === 'text') return part
  if (part.type === 'image') return { type: 'image_url', image_url: { url: urlOf(part) } }
  return { type: 'file', file: { filename: part.filename, file_data: urlOf(part) } }
}

function fromAssistant(
  { text, reasoning, calls }: AssistantMessage,
  endpoint: Endpoint,
  signer: Signer,
  demanded: DemandedField | undefined,
): Message[] {
  const keptByCall = calls.map((call) => readKept(call.signature, signer))
  if (calls.length > 0) {
    const standIn = STAND_INS.find(({ field, url }) => field === demanded || url.test(endpoint.url))
    keptByCall[0] ??= standIn?.kept
  }
  const { field, details } = keptByCall[0] ?? readKept(reasoning.at(-1)?.signature, signer) ?? {}
  const thought = reasoning.map((block) => block.text).join('')
  const thoughts = {
    ...(details ? { reasoning_details: details } : field && { [field]: thought }),
    // Some want it on every answer, and take an empty text for none.
    ...(demanded === 'reasoning_content' && { reasoning_content: thought || '.' }),
  }
  const toolCalls = calls.map(({ id, name, arguments: input }, index) => ({
    id,
    type: 'function' as const,
    function: { name, arguments: input },
    extra_content: keptByCall[index]?.extra,
  }))
  return [
    {
      role: 'assistant',
      // Workers AI refuses `null`, and some others an empty text.
      content: text || (WORKERS_AI_MODEL.test(endpoint.name) ? '' : null),
      tool_calls: calls.length > 0 ? toolCalls : undefined,
      ...thoughts,
    },
    ...calls.map(({ id, result }): Message => ({
      role: 'tool',
      content: result,
      tool_call_id: id,
    })),
  ]
}
