import type { Endpoint } from '../../config/endpoint.ts'
import { parseExactJson } from '../../util/exact-json.ts'
import { withValidCallIds } from '../calls.ts'
import { isPageContext } from '../history/user-parts.ts'
import type { AssistantMessage, Prompt, Reasoning, UserPart } from '../model.ts'
import type { Signer } from '../signatures.ts'
import { optionalFieldsOf } from '../wire/fields.ts'
import { toolOptions } from '../wire/format.ts'
import { toOptions } from './options.ts'
import type { Block, ImageType, Message } from './types.ts'

export function toRequest(prompt: Prompt, endpoint: Endpoint, signer: Signer): object {
  const tools = prompt.tools.map(({ name, description, inputSchema }) => ({
    name,
    description,
    input_schema: inputSchema,
  }))
  const system = prompt.system ? [{ type: 'text', text: prompt.system }] : []
  const messages = withValidCallIds(prompt.messages).flatMap((message): Message[] =>
    message.role === 'user'
      ? [{ role: 'user', content: message.content.map(fromUserPart) }]
      : fromAssistant(message, signer),
  )

  // The API takes four marks.
  for (const blocks of [tools, system, ...inputsToCache(prompt, messages)]) markForCaching(blocks)
  const options = toOptions(endpoint)
  // With a budget, Claude refuses to think in a turn that began without, as under another model.
  if (optionalFieldsOf(options.thinking).type === 'enabled' && beganUnsigned(prompt, signer))
    options.thinking = null
  return {
    ...options,
    ...toolOptions(prompt),
    ...(system.length > 0 && { system }),
    model: endpoint.name,
    stream: true,
    messages,
    tools: tools.length > 0 ? tools : null,
  }
}

/** Whether the latest turn has a first step, and this model has no thinking to send back with it. */
function beganUnsigned({ messages }: Prompt, signer: Signer): boolean {
  const first = messages[messages.findLastIndex(({ role }) => role === 'user') + 1]
  if (first?.role !== 'assistant') return false
  return first.reasoning.every((block) => fromReasoning(block, signer).length === 0)
}

/**
 * The API caches up to a mark, and looks for an earlier one only 20 blocks back. So of these two,
 * the first ends where an earlier request had its mark, and the second is marked for the next.
 */
function inputsToCache(prompt: Prompt, messages: Message[]): Block[][] {
  const inputs = messages.filter(({ role }) => role === 'user').map(({ content }) => content)
  const last = prompt.messages.at(-1)
  if (last?.role !== 'user' || !isPageContext(last.content.at(-1))) return inputs.slice(-2)
  // Page context is gone by the next turn, and what was cached after it is of no use then.
  const asked = inputs.filter(([first]) => first?.type !== 'tool_result')
  return [asked.at(-2) ?? [], asked.at(-1)!.slice(0, -1)]
}

function markForCaching(blocks: object[]): void {
  Object.assign(blocks.at(-1) ?? {}, { cache_control: { type: 'ephemeral' } })
}

function fromUserPart(part: UserPart): Block {
  if (part.type === 'text') return { type: 'text', text: part.text }
  if (part.type === 'document') {
    const source = { type: 'base64', media_type: part.mimeType, data: part.value } as const
    return { type: 'document', title: part.filename, source }
  }
  const { value, mimeType } = part
  if (mimeType === undefined) return { type: 'image', source: { type: 'url', url: value } }
  const media_type = mimeType as ImageType
  return { type: 'image', source: { type: 'base64', media_type, data: value } }
}

function fromAssistant({ reasoning, text, calls }: AssistantMessage, signer: Signer): Message[] {
  const content = reasoning.flatMap((block) => fromReasoning(block, signer))
  if (text) content.push({ type: 'text', text })
  if (calls.length === 0) return [{ role: 'assistant', content }]

  const results: Block[] = []
  for (const { id, name, arguments: input, result } of calls) {
    content.push({ type: 'tool_use', id, name, input: parseExactJson(input) })
    results.push({ type: 'tool_result', tool_use_id: id, content: result })
  }
  return [
    { role: 'assistant', content },
    { role: 'user', content: results },
  ]
}

/** Thinking that this model did not sign, or whose stream was cut before it did, is left out. */
function fromReasoning(block: Reasoning, signer: Signer): Block[] {
  const { signature, redacted } = signer.unpack(block.signature) ?? {}
  if (typeof redacted === 'string') return [{ type: 'redacted_thinking', data: redacted }]
  return typeof signature === 'string'
    ? [{ type: 'thinking', thinking: block.text, signature }]
    : []
}
