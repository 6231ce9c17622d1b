import type { ContentPart, ModelMessage, TextOptions, ToolCall } from '@tanstack/ai'
import { parseJson } from '../../util/json.ts'

export function toRequestBody(options: TextOptions): string {
  const system = (options.systemPrompts ?? []).map((content) => ({ role: 'system', content }))
  const tools = options.tools?.map(({ name, description, inputSchema }) => ({
    type: 'function',
    function: { name, description, parameters: inputSchema },
  }))
  const settings = { stream_options: { include_usage: true }, ...options.modelOptions }
  return JSON.stringify({
    // `null` takes out a default that an endpoint refuses.
    ...Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== null)),
    model: options.model,
    stream: true,
    messages: [...system, ...options.messages.map(toMessage)],
    tools: tools?.length ? tools : undefined,
  })
}

function toMessage({ role, content, toolCalls, toolCallId }: ModelMessage) {
  return {
    role,
    content: Array.isArray(content) ? content.map(toPart) : content,
    tool_calls: toolCalls?.map(toCall),
    tool_call_id: toolCallId,
  }
}

function toPart(part: ContentPart) {
  if (part.type === 'text') return { type: 'text', text: part.content }
  const { source } = part
  const url =
    source.type === 'data' ? `data:${source.mimeType};base64,${source.value}` : source.value
  return { type: 'image_url', image_url: { url } }
}

function toCall({ id, type, function: call, metadata }: ToolCall) {
  const signature = (metadata as { thoughtSignature?: string } | undefined)?.thoughtSignature
  return { id, type, function: call, extra_content: signature && parseJson(signature) }
}
