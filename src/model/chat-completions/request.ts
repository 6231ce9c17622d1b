import type { ContentPart, ModelMessage, TextOptions, ToolCall } from '@tanstack/ai'
import type { Endpoint } from '../../config/model.ts'
import { PORTABLE_CALL_ID, readKept, type Kept } from './provider-data.ts'

/** Endpoints refuse these in a request without tools, as when every server is down. */
const NO_TOOL_OPTIONS = { tool_choice: null, parallel_tool_calls: null }
const WORKERS_AI_MODEL = /@(cf|hf)\//

export function toRequestBody(options: TextOptions, endpoint: Endpoint): string {
  const system = (options.systemPrompts ?? []).map((content) => ({ role: 'system', content }))
  const tools = options.tools?.map(({ name, description, inputSchema }) => ({
    type: 'function',
    function: { name, description, parameters: inputSchema },
  }))
  const settings = {
    stream_options: { include_usage: true },
    ...options.modelOptions,
    ...(!tools?.length && NO_TOOL_OPTIONS),
    // Several answers would interleave in the stream.
    n: null,
  }
  return JSON.stringify({
    // `null` takes out a default that an endpoint refuses.
    ...Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== null)),
    model: options.model,
    stream: true,
    messages: [...system, ...toMessages(options.messages, endpoint)],
    tools: tools?.length ? tools : undefined,
  })
}

/** Relies on each call's result following it, in order. */
function toMessages(messages: ModelMessage[], endpoint: Endpoint) {
  // Workers AI refuses `null`, and some others an empty text.
  const noText = WORKERS_AI_MODEL.test(endpoint.name) ? '' : null
  const ids = new Set<string>()
  let renamed = 0
  let resultIds: Iterator<{ id: string }, undefined> | undefined

  function toCall({ id, type, function: call }: ToolCall, kept: Kept | undefined) {
    if (!kept && !PORTABLE_CALL_ID.test(id)) id = `call_${++renamed}`
    while (ids.has(id)) id = `call_${++renamed}`
    ids.add(id)
    return { id, type, function: call, extra_content: kept?.extra }
  }

  return messages.map(({ role, content, toolCalls, thinking = [] }) => {
    if (role === 'tool') return { role, content, tool_call_id: resultIds?.next().value?.id }
    if (Array.isArray(content)) return { role, content: content.map(toPart) }
    if (!toolCalls && thinking.length === 0) return { role, content }

    const keptByCall = toolCalls?.map((call) => readKept(signatureOf(call), endpoint))
    const calls = toolCalls?.map((call, index) => toCall(call, keptByCall?.[index]))
    resultIds = calls?.values()
    const { field, details } =
      keptByCall?.[0] ?? readKept(thinking.at(-1)?.signature, endpoint) ?? {}
    const reasoning = details
      ? { reasoning_details: details }
      : field && { [field]: thinking.map((thought) => thought.content).join('') }
    return { role, content: content ?? noText, tool_calls: calls, ...reasoning }
  })
}

function toPart(part: ContentPart) {
  if (part.type === 'text') return { type: 'text', text: part.content }
  const { source } = part
  const url =
    source.type === 'data' ? `data:${source.mimeType};base64,${source.value}` : source.value
  return { type: 'image_url', image_url: { url } }
}

function signatureOf({ metadata }: ToolCall): string | undefined {
  return (metadata as { thoughtSignature?: string } | undefined)?.thoughtSignature
}
