import type { Endpoint } from '../../config/endpoint.ts'
import { withValidCallIds } from '../calls.ts'
import type { AssistantMessage, Prompt, Reasoning, UserMessage, UserPart } from '../model.ts'
import type { Signer } from '../signatures.ts'
import { optionalFieldsOf } from '../wire/fields.ts'
import { plainText, toolOptions, urlOf } from '../wire/format.ts'
import type { FunctionTool, Item, Part } from './types.ts'

/** These models do not reason, and refuse a request that asks for encrypted reasoning. */
const NO_REASONING = /(^|[:/])(gpt-[34]|chatgpt-)|-chat(-latest)?$/

export function toRequest(prompt: Prompt, endpoint: Endpoint, signer: Signer): object {
  const {
    reasoning_effort: effort,
    max_completion_tokens,
    max_tokens,
    ...options
  } = endpoint.options
  const tools = prompt.tools.map(({ name, description, inputSchema }): FunctionTool => ({
    type: 'function',
    name,
    description,
    parameters: inputSchema,
    // Strict mode, the default, makes every optional argument required.
    strict: false,
  }))
  return {
    store: false,
    include: NO_REASONING.test(endpoint.name) ? null : ['reasoning.encrypted_content'],
    max_output_tokens: max_completion_tokens ?? max_tokens,
    ...options,
    ...(effort != null && { reasoning: { effort, ...optionalFieldsOf(options.reasoning) } }),
    ...(prompt.system && { instructions: prompt.system }),
    ...toolOptions(prompt),
    model: endpoint.name,
    stream: true,
    input: withValidCallIds(prompt.messages).flatMap((message) =>
      message.role === 'user' ? fromUser(message) : fromAssistant(message, signer),
    ),
    tools: tools.length > 0 ? tools : null,
  }
}

function fromUser({ content }: UserMessage): Item {
  return { type: 'message', role: 'user', content: plainText(content) ?? content.map(fromUserPart) }
}

function fromUserPart(part: UserPart): Part {
  if (part.type === 'text') return { type: 'input_text', text: part.text }
  if (part.type === 'image') return { type: 'input_image', image_url: urlOf(part), detail: 'auto' }
  return { type: 'input_file', filename: part.filename, file_data: urlOf(part) }
}

/** Messages and calls go without their item ids, which would name stored items. */
function fromAssistant({ reasoning, text, calls }: AssistantMessage, signer: Signer): Item[] {
  const items = reasoning.flatMap((block) => fromReasoning(block, signer))
  if (text) {
    const isCommentary = signer.unpack(calls[0]?.signature)?.phase === 'commentary'
    const phase = isCommentary ? 'commentary' : undefined
    items.push({ type: 'message', role: 'assistant', content: text, phase })
  }
  for (const { id, name, arguments: input } of calls) {
    items.push({ type: 'function_call', call_id: id, name, arguments: input })
  }
  for (const { id, result } of calls) {
    items.push({ type: 'function_call_output', call_id: id, output: result })
  }
  return items
}

function fromReasoning({ text, signature }: Reasoning, signer: Signer): Item[] {
  const { id, encrypted, raw } = signer.unpack(signature) ?? {}
  if (typeof id !== 'string') return []
  return [
    {
      type: 'reasoning',
      id,
      summary: text && !raw ? [{ type: 'summary_text', text }] : [],
      content: raw ? [{ type: 'reasoning_text', text }] : undefined,
      encrypted_content: typeof encrypted === 'string' ? encrypted : undefined,
    },
  ]
}
