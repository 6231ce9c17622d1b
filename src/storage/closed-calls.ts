// A run reports its own calls to `onToolCall`. These are the calls that a thread closes for it.
import type { ToolCall } from '@ag-ui/core'
import type { ToolOrigin, ToolResultEvent } from '../protocol/events.ts'
import { closePause, isApproval, openCalls } from '../protocol/open-calls.ts'
import { unfinishedResult } from '../protocol/results.ts'
import { isWrite } from '../protocol/retry.ts'
import type { Hooks } from '../run/hooks.ts'
import type { MessageTable } from './message-table.ts'
import { openInterrupts, type RunState } from './run-state.ts'

/** A call that its run left open, and the result that it gets. */
export interface ClosedCall {
  call: ToolCall
  result: ToolResultEvent
  /** Whether it was waiting for the user's approval. */
  wasAsked?: boolean
}

/** The calls of a run that was cut off, as by a restart. */
export function callsCutOff(messages: MessageTable, run: RunState): ClosedCall[] {
  const { resumes = true, baseSeq, sentCallIds } = run
  return openCalls(messages.newestFirst(resumes ? 0 : baseSeq)).map((call) => {
    // Reads are not noted as they go, and version 1 noted nothing. So these may have been sent.
    const mayBeSent = !isWrite(call) || (sentCallIds?.includes(call.id) ?? true)
    return { call, result: unfinishedResult(call.id, mayBeSent) }
  })
}

/** The calls of the pause that a run ended in, if it did. */
export function callsInPause(messages: MessageTable, run: RunState | undefined): ClosedCall[] {
  const interrupts = openInterrupts(run)
  if (interrupts.length === 0) return []
  const calls = openCalls(messages.newestFirst())
  const asked = interrupts.filter(isApproval).map(({ toolCallId }) => toolCallId)
  return closePause(interrupts).flatMap((result) => {
    const call = calls.find(({ id }) => id === result.toolCallId)
    return call ? { call, result, wasAsked: asked.includes(call.id) } : []
  })
}

export function reportClosed(hooks: Hooks, closed: ClosedCall[]): void {
  for (const { call, result, wasAsked } of closed) {
    hooks.onToolCall({
      call: { id: call.id, arguments: call.function.arguments },
      origin: call.metadata as ToolOrigin,
      metadata: {},
      decision: wasAsked ? 'unanswered' : (call.metadata?.approval?.decision ?? 'none'),
      outcome: result.metadata!.error!,
      ms: 0,
    })
  }
}
