import type { Action } from './reducer.ts'
import type { ChatState } from './state.ts'
import { describeCall, pairCalls } from './tool-calls.ts'
import type { ToolCallInfo } from './types.ts'

/**
 * Tells which tool results the page has yet to hear of, whether they came as events or in a
 * snapshot. Those that a thread held when it was first loaded are history, and never count.
 */
export function createResultLog() {
  /** The ids of messages, by thread id. */
  const heard = new Map<string, Set<string>>()

  return {
    /** Takes note of an action on `state`. Returns whether it may bring new results. */
    observe({ threadId, hasThread }: ChatState, action: Action): boolean {
      const event = action.type === 'event' ? action.event : undefined
      const isSnapshot = event?.type === 'MESSAGES_SNAPSHOT'
      const bringsResults =
        isSnapshot || event?.type === 'TOOL_CALL_RESULT' || action.type === 'pauseGone'
      if (!heard.has(threadId) && (bringsResults || !hasThread))
        heard.set(threadId, new Set(isSnapshot ? event.messages.map(({ id }) => id) : []))
      return bringsResults
    },

    /** The calls with new results. Each is returned once. */
    takeNew({ threadId, messages }: ChatState): ToolCallInfo[] {
      const ids = heard.get(threadId)
      return [...pairCalls(messages).results].flatMap(([call, result]) => {
        // Without metadata on either, it is the page's own result for a page tool.
        if (!ids || ids.has(result.id) || !(call.metadata ?? result.metadata?.error)) return []
        ids.add(result.id)
        return describeCall(call, result)
      })
    },
  }
}
