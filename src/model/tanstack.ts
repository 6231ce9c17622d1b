import type { AdapterYieldChunk as Chunk, AnyTextAdapter, ModelMessage } from '@tanstack/ai'
import { resolveDebugOption } from '@tanstack/ai/adapter-internals'
import { parseExactJson } from '../util/exact-json.ts'
import { isRecord } from '../util/json.ts'
import { withValidCallIds } from './calls.ts'
import { checkFinish } from './errors.ts'
import type { Emit, Model, Part, PromptMessage, UserPart } from './model.ts'
import { providerError } from './provider-errors.ts'
import { isPacked } from './signatures.ts'
import { usagePart } from './usage.ts'
import { plainText } from './wire/format.ts'

/** A TanStack AI text adapter as a `Model`. */
export function tanstackModel(adapter: AnyTextAdapter, modelOptions: object): Model {
  return {
    async stream({ threadId, traceparent, system, messages, tools }, signal, emit) {
      const chunks = adapter.chatStream({
        model: adapter.model,
        threadId,
        systemPrompts: system ? [system] : [],
        messages: withValidCallIds(messages, (call) => call.id !== '').flatMap(toMessages),
        tools,
        modelOptions,
        promptCache: { retention: 'short', key: threadId },
        request: { signal, headers: traceparent ? { traceparent } : undefined },
        // Its error log quotes the provider, who may quote the key.
        logger: resolveDebugOption(false),
      })
      const calls = new Map<string, { name: string; input: string }>()
      let finishReason: string | undefined

      for await (const chunk of chunks) {
        if (chunk.usage) emit(toUsage(chunk.usage))
        if (chunk.type === 'RUN_ERROR')
          throw providerError({ text: errorText(chunk) }, tools.length)
        if (chunk.type === 'RUN_FINISHED') {
          finishReason = chunk.finishReason ?? chunk.metadata?.tanstack?.finishReason ?? 'stop'
        }
        read(chunk, (part) => {
          if (part.type === 'call') calls.set(part.id, { name: part.name, input: '' })
          const call = 'id' in part && part.id && calls.get(part.id)
          if (call && part.type === 'call-delta') call.input += part.delta
          if (call && part.type === 'call-input') call.input = part.arguments
          emit(part)
        })
      }
      checkFinish(finishReason)

      // An adapter that made optional arguments nullable, for strict mode, takes its nulls out again.
      for (const [id, { name, input }] of calls) {
        const value = adapter.normalizeToolInput && input.includes('null') && parseExactJson(input)
        if (!isRecord(value)) continue
        const normal = adapter.normalizeToolInput?.(name, value, tools)
        emit({ type: 'call-input', id, arguments: JSON.stringify(normal) })
      }
    },
  }
}

function read(chunk: Chunk, emit: Emit): void {
  switch (chunk.type) {
    case 'TEXT_MESSAGE_CONTENT':
      return emit({ type: 'text', delta: chunk.delta })
    case 'REASONING_MESSAGE_CONTENT':
      return emit({ type: 'reasoning', delta: chunk.delta })
    case 'REASONING_ENCRYPTED_VALUE':
      return chunk.subtype === 'tool-call'
        ? emit({ type: 'call-signature', id: chunk.entityId, signature: chunk.encryptedValue })
        : emit({ type: 'reasoning-signature', signature: chunk.encryptedValue })
    case 'TOOL_CALL_START': {
      const id = chunk.toolCallId
      const signature: unknown = chunk.metadata?.thoughtSignature
      emit({ type: 'call', id, name: chunk.toolCallName })
      return typeof signature === 'string'
        ? emit({ type: 'call-signature', id, signature })
        : undefined
    }
    case 'TOOL_CALL_ARGS':
      return emit({ type: 'call-delta', id: chunk.toolCallId, delta: chunk.delta })
    case 'TOOL_CALL_END': {
      const input: unknown = chunk.args ?? chunk.metadata?.tanstack?.args
      if (typeof input === 'string')
        emit({ type: 'call-input', id: chunk.toolCallId, arguments: input })
    }
  }
}

function toMessages(message: PromptMessage): ModelMessage[] {
  if (message.role === 'user') {
    return [{ role: 'user', content: plainText(message.content) ?? message.content.map(toPart) }]
  }
  const { text, reasoning, calls } = message
  // Adapters take signatures as they gave them, so those that another format made stay behind.
  const own = (signature?: string) => (signature && !isPacked(signature) ? signature : undefined)
  const toolCalls = calls.map(({ id, name, arguments: input, signature }) => ({
    id,
    type: 'function' as const,
    function: { name, arguments: input },
    metadata: own(signature) ? { thoughtSignature: signature } : undefined,
  }))
  return [
    {
      role: 'assistant',
      content: text || null,
      thinking: reasoning.map((block) => ({
        content: block.text,
        signature: own(block.signature),
      })),
      toolCalls: calls.length > 0 ? toolCalls : undefined,
    },
    ...calls.map(({ id, result }) => ({ role: 'tool' as const, toolCallId: id, content: result })),
  ]
}

function toPart(part: UserPart) {
  if (part.type === 'text') return { type: 'text' as const, content: part.text }
  const { type, value, mimeType } = part
  const metadata = part.type === 'document' ? { filename: part.filename } : undefined
  return mimeType === undefined
    ? { type, source: { type: 'url' as const, value } }
    : { type, source: { type: 'data' as const, value, mimeType }, metadata }
}

/** Adapters give usage in TanStack's form, or as AG-UI's list. */
function toUsage(given: Chunk['usage']): Part {
  const [usage = {}] = [given].flat()
  return usagePart({
    input: usage.promptTokens ?? usage.inputTokens,
    output: usage.completionTokens ?? usage.outputTokens,
    total: usage.totalTokens,
    reasoning: usage.completionTokensDetails?.reasoningTokens ?? usage.reasoningTokens,
    cacheRead: usage.promptTokensDetails?.cachedTokens ?? usage.cachedInputTokens,
    cacheWrite: usage.promptTokensDetails?.cacheWriteTokens ?? usage.cacheWriteInputTokens,
  })
}

/** The makers' SDKs put the HTTP status at the start of their message. */
function errorText({ message, code, rawEvent }: Extract<Chunk, { type: 'RUN_ERROR' }>): string {
  const status = /^[45]\d\d\b/.exec(message)?.[0]
  return JSON.stringify({ status, error: { message, code, ...Object(rawEvent) } })
}
