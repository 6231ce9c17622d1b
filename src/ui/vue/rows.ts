import type { ToolCall, ToolMessage } from '@ag-ui/core'
import type { Message } from '../../protocol/events.ts'
import { pairCalls } from '../../client/tool-calls.ts'

/** Rows hold the messages' own objects, so Vue skips the component of any that did not change. */
export interface Row {
  key: string
  message: Message
  call?: ToolCall
  result?: ToolMessage
}

/** One row for each text and for each tool call, with its result. */
export function toRows(messages: readonly Message[]): Row[] {
  const { results } = pairCalls(messages)
  const rows: Row[] = []
  for (const message of messages) {
    const { id, role, content } = message
    if (role !== 'tool' && content) rows.push({ key: id, message })
    if (role !== 'assistant') continue
    for (const [index, call] of (message.toolCalls ?? []).entries()) {
      rows.push({ key: `${id} ${index}`, message, call, result: results.get(call) })
    }
  }
  return rows
}
