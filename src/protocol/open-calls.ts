// A call with no result leaves the user and the model guessing whether it ran. These functions
// give results to the calls that their run could not finish.
import type { ToolCall } from '@ag-ui/core'
import type { Interrupt, Message, ToolResultEvent } from './events.ts'
import { unfinishedResult } from './results.ts'

/** The calls of the chat's last assistant message that have no result. Page tools' are left out. */
export function openCalls(newestFirst: Iterable<Message>): ToolCall[] {
  const answered = new Set<string>()
  for (const message of newestFirst) {
    if (message.role === 'tool') answered.add(message.toolCallId)
    if (message.role === 'assistant')
      return message.toolCalls?.filter(({ id, metadata }) => metadata && !answered.has(id)) ?? []
  }
  return []
}

/** Results for the calls of a pause that the user leaves for a new message, a retry or an edit. */
export function closePause(interrupts: readonly Interrupt[]): ToolResultEvent[] {
  // A call may have several forms, and gets one result.
  const byCall = new Map(interrupts.map((interrupt) => [interrupt.toolCallId!, interrupt]))
  return Array.from(byCall, ([id, interrupt]) => unfinishedResult(id, wasSent(interrupt)))
}

/** Whether an interrupt's call has been to its tool, which then asked the user for something. */
export function wasSent(interrupt: Interrupt): boolean {
  if (interrupt.reason === 'authorization_required') return interrupt.metadata?.sent === true
  return !isApproval(interrupt)
}

/** Whether an interrupt asks the user to allow a call. */
export function isApproval({ reason }: Interrupt): boolean {
  return reason === 'tool_call'
}
