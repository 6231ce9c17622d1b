// What a retry or an edit may remove from a chat. Nothing removes a write that was sent, or the
// model would ask for it again. Threads apply this rule, and so does a browser that stores nothing.
import type { AssistantMessage, ToolCall, ToolMessage } from '@ag-ui/core'
import type { Message } from './events.ts'
import { mayHaveRun } from './results.ts'

/** Whether a call may change something. A page tool's call has no `metadata`, and is no write. */
export function isWrite({ metadata }: ToolCall): boolean {
  return metadata !== undefined && metadata.readOnly !== true
}

/**
 * How many of the newest messages a retry replaces: those after the last user message, or after
 * the turn's last step that sent a write. Give an open pause its results first.
 *
 * @param keptResultId A tool result whose step is to stay too, so that its reads are not repeated.
 */
export function countReplacedByRetry(
  newestFirst: Iterable<Message>,
  keptResultId?: string,
): number {
  let count = 0
  let results: ToolMessage[] = []
  /** A step stays or goes as a whole, so the cut can only be after its last result. */
  let afterResults: number | undefined
  for (const message of newestFirst) {
    if (message.role === 'user') break
    // A view stays or goes with the result before it.
    if (message.role === 'activity') afterResults ??= count
    if (message.role === 'tool') {
      afterResults ??= count
      if (message.id === keptResultId) break
      results.push(message)
    } else if (message.role === 'assistant') {
      if (sentWrite(message, results)) break
      results = []
      afterResults = undefined
    }
    count++
  }
  return afterResults ?? count
}

/**
 * How many of the newest messages an edit replaces, the edited one included. `undefined` if a write
 * was sent since, or no user message has this id. Give an open pause its results first.
 */
export function countReplacedByEdit(
  newestFirst: Iterable<Message>,
  messageId: string,
): number | undefined {
  let count = 0
  let results: ToolMessage[] = []
  for (const message of newestFirst) {
    count++
    // Results that are left here belong to calls that were approved along with this message.
    if (message.role === 'user' && message.id === messageId)
      return results.some(wasSent) ? undefined : count
    if (message.role === 'tool') results.push(message)
    if (message.role !== 'assistant') continue
    if (sentWrite(message, results)) return undefined
    results = []
  }
  return undefined
}

/** Whether any of these messages holds a write that was sent, or may have been. */
export function hasSentWrite(newestFirst: Iterable<Message>): boolean {
  let results: ToolMessage[] = []
  for (const message of newestFirst) {
    if (message.role === 'tool') results.push(message)
    if (message.role !== 'assistant') continue
    if (sentWrite(message, results)) return true
    results = []
  }
  return false
}

function sentWrite({ toolCalls = [] }: AssistantMessage, results: ToolMessage[]): boolean {
  return toolCalls.filter(isWrite).some(({ id }) => {
    const own = results.filter(({ toolCallId }) => toolCallId === id)
    return own.length === 0 || own.some(wasSent)
  })
}

function wasSent({ metadata }: ToolMessage): boolean {
  return mayHaveRun(metadata)
}
