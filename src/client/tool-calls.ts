import type { ContentPart, ToolCall, ToolMessage } from '@ag-ui/core'
import { hasUnsafeNumber } from '../metadata/numbers.ts'
import type { Message, ToolOrigin } from '../protocol/events.ts'
import { mayHaveRun } from '../protocol/results.ts'
import { isWrite } from '../protocol/retry.ts'
import { messageOf } from './errors.ts'
import { randomId } from './ids.ts'
import type { PageTool, ToolCallInfo } from './types.ts'

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g

/** Pairs each result with the nearest call before it: some models reuse ids. */
export function pairCalls(messages: readonly Message[]) {
  const latest = new Map<string, ToolCall>()
  const results = new Map<ToolCall, ToolMessage>()
  for (const message of messages) {
    if (message.role === 'assistant') {
      for (const call of message.toolCalls ?? []) latest.set(call.id, call)
    } else if (message.role === 'tool') {
      const call = latest.get(message.toolCallId)
      if (call) results.set(call, message)
    }
  }
  return { latest, results }
}

/** Whether a call that is over is a write whose server never said how it went. */
export function isInDoubt(call: ToolCall, result?: ToolMessage): boolean {
  if (!isWrite(call)) return false
  const error = result?.metadata?.error
  const wasAnswered = !error || error === 'tool_error' || error === 'result_withheld'
  return !result || (!wasAnswered && mayHaveRun(result.metadata))
}

/** A call as the page's code sees it. */
export function describeCall(call: ToolCall, result?: ToolMessage): ToolCallInfo {
  const origin = call.metadata as ToolOrigin | undefined
  return {
    id: call.id,
    name: origin?.tool ?? call.function.name,
    server: origin?.server,
    title: origin?.title,
    fromApp: origin?.fromApp,
    args: parseArguments(call.function.arguments),
    result: result?.error ?? result?.content,
    structured: result?.metadata?.structured,
    userContent: result?.metadata?.userContent,
    error: result?.metadata?.error ?? (result?.error ? 'tool_error' : undefined),
  }
}

function parseArguments(text: string): ToolCallInfo['args'] {
  try {
    const args = JSON.parse(text || '{}')
    if (!hasUnsafeNumber(text)) return args
    // The server gets these digits unrounded, so they are the ones that the user must approve.
    const quote = (token: string) => (hasUnsafeNumber(token) ? `"${token}"` : token)
    return JSON.parse(text.replace(STRING_OR_NUMBER, quote))
  } catch {
    return undefined
  }
}

/** Runs a page tool. What it throws becomes the error of its result. */
export async function runPageTool(
  call: ToolCall,
  tools: readonly PageTool[],
  signal: AbortSignal,
): Promise<ToolMessage> {
  const message = { id: randomId(), role: 'tool', toolCallId: call.id } as const
  try {
    const { name, args } = describeCall(call)
    const tool = tools.find((candidate) => candidate.name === name)
    if (!tool) throw new Error('The page no longer has this tool.')
    const result = await tool.execute(args ?? {}, { signal })
    const content = typeof result === 'string' ? result : (JSON.stringify(result) ?? 'Done.')
    return { ...message, content }
  } catch (thrown) {
    return { ...message, content: '', error: messageOf(thrown) || 'The tool failed.' }
  }
}

/** Leaves out what the model never gets of a result, as sending it back would fill the request. */
export function withoutClientData(message: Message): Message {
  if (message.role !== 'tool') return message
  const { content } = message
  const metadata = message.metadata && {
    ...message.metadata,
    structured: undefined,
    userContent: undefined,
  }
  const toText = (part: ContentPart): ContentPart =>
    part.type === 'text'
      ? part
      : { type: 'text', text: `[The user was shown ${part.type} content.]` }
  return {
    ...message,
    metadata,
    content: typeof content === 'string' ? content : content.map(toText),
  }
}
