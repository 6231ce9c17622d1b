import type { TokenUsage } from '@ag-ui/core'
import { chat, type AnyTextAdapter, type StreamChunk } from '@tanstack/ai'
import type { RunSettings } from '../config/config.ts'
import type { Limits } from '../config/limits.ts'
import type { Message, RunEvent, ToolOrigin } from '../protocol/events.ts'
import { RunError } from '../util/errors.ts'
import { parseObject } from '../util/json.ts'
import { AnswerWriter } from './answer.ts'
import { chatCompletionsAdapter } from './chat-completions/adapter.ts'
import { withoutEarlierImages } from './history.ts'
import type { ModelCall, ToolDefinition } from './model.ts'
import { toModelMessages } from './prompt.ts'
import { supervise } from './supervise.ts'
import { fitSchema } from './tool-schema/fit.ts'

/** All that the model side is given. Metadata is not among it. */
export interface Step {
  settings: Pick<RunSettings, 'model' | 'modelOptions' | 'systemPrompt'>
  limits: Limits
  threadId: string
  history: readonly Message[]
  tools: ToolDefinition[]
  signal: AbortSignal
  emit(event: RunEvent): void
  /** Called as soon as a call's name is known. */
  onCall(name: string): ToolOrigin | undefined
  onUsage(usage: TokenUsage): void
}

/** Streams one answer of the model, and returns its tool calls once it has ended whole. */
export function runStep(step: Step): Promise<ModelCall[]> {
  return ask(step).catch((error: unknown) => {
    // An image that the provider refuses would otherwise end its chat for good.
    const isRejected = error instanceof RunError && error.code === 'model_rejected'
    const history = isRejected && withoutEarlierImages(step.history)
    if (!history) throw error
    return ask({ ...step, history })
  })
}

async function ask(step: Step): Promise<ModelCall[]> {
  const { model, modelOptions, systemPrompt } = step.settings
  const adapter = 'chatStream' in model ? model : chatCompletionsAdapter(model, step.limits)
  const answer = new AnswerWriter(step.emit, callIdsOf(step.history))
  const tools = step.tools.map(fitTool)
  const providerMessages = toModelMessages(step.history)
  try {
    const chunks = chat({
      adapter: supervise(adapter, step),
      threadId: step.threadId,
      systemPrompts: systemPrompt ? [systemPrompt] : [],
      // As provider-only context: chat() searches its own `messages` for calls to execute.
      messages: [],
      middleware: [{ name: 'history', onConfig: () => ({ providerMessages }) }],
      tools,
      modelOptions,
      // Its error log quotes the provider, who may quote the key.
      debug: false,
    })
    for await (const chunk of chunks) write(answer, chunk, step)
  } catch (error) {
    step.signal.throwIfAborted()
    throw error instanceof RunError
      ? error
      : new RunError('model_error', 'The model failed to answer.', { cause: error })
  } finally {
    answer.end()
  }
  return answer.calls.map((call) => undoStrictMode(call, adapter, tools))
}

function fitTool({ name, description, inputSchema }: ToolDefinition): ToolDefinition {
  const { schema, note } = fitSchema(inputSchema)
  return { name, description: (description + note).toWellFormed(), inputSchema: schema }
}

function write(answer: AnswerWriter, chunk: StreamChunk, step: Step): void {
  switch (chunk.type) {
    case 'TEXT_MESSAGE_CONTENT':
      return answer.text(chunk.delta)
    case 'REASONING_MESSAGE_CONTENT':
      return answer.reasoning(chunk.delta)
    case 'REASONING_ENCRYPTED_VALUE':
      return chunk.subtype === 'tool-call'
        ? answer.signCall(chunk.entityId, chunk.encryptedValue)
        : answer.signReasoning(chunk.encryptedValue)
    case 'TOOL_CALL_START':
      return answer.startCall(chunk.toolCallId, chunk.toolCallName, step.onCall(chunk.toolCallName))
    case 'TOOL_CALL_ARGS':
      return answer.callArguments(chunk.toolCallId, chunk.delta)
    case 'TOOL_CALL_END': {
      const text: unknown = chunk.metadata?.tanstack?.args
      return typeof text === 'string' ? answer.settleArguments(chunk.toolCallId, text) : undefined
    }
  }
}

/** An adapter that made optional arguments nullable takes its nulls out again. */
function undoStrictMode(
  call: ModelCall,
  adapter: AnyTextAdapter,
  tools: ToolDefinition[],
): ModelCall {
  const input =
    adapter.normalizeToolInput && call.arguments.includes('null') && parseObject(call.arguments)
  if (!input || holdsHugeNumber(input)) return call
  return {
    ...call,
    arguments: JSON.stringify(adapter.normalizeToolInput?.(call.name, input, tools)),
  }
}

/** Writing one out again could change its digits, which the run must get to see. */
function holdsHugeNumber(value: unknown): boolean {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER
  return typeof value === 'object' && Object.values(value ?? {}).some(holdsHugeNumber)
}

function callIdsOf(history: readonly Message[]): Set<string> {
  const calls = history.flatMap(
    (message) => (message.role === 'assistant' && message.toolCalls) || [],
  )
  return new Set(calls.map((call) => call.id))
}
