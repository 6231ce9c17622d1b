import type { AssistantMessage, ToolCall, ToolMessage } from '@ag-ui/core'
import { pairCalls } from '../../client/tool-calls.ts'
import type { Message } from '../../protocol/events.ts'
import { mayHaveRun } from '../../protocol/results.ts'
import { isWrite } from '../../protocol/retry.ts'

/** Rows hold the messages' own objects, so Vue skips the component of any that did not change. */
export interface Row {
  key: string
  message: Message
  call?: ToolCall
  result?: ToolMessage
  /** On a user message: whether no write was sent since. */
  editable?: boolean
  /** On the row that closes a turn. */
  answer?: Answer
}

/** All that followed one user message. */
export interface Answer {
  messages: Message[]
  /** The last message with text. A rating is for this one. */
  rated?: AssistantMessage
}

/** By their first message, so that a finished answer keeps its identity. */
const answers = new WeakMap<Message, Answer>()

/**
 * One row for each text, for each tool call with its result, and for the end of each answer.
 *
 * @param isOver Whether the last turn has ended.
 */
export function toRows(messages: readonly Message[], isOver: boolean): Row[] {
  const { results } = pairCalls(messages)
  const rows: Row[] = []
  let editable: Row[] = []
  let turnStart = 0

  function closeTurn(end: number) {
    const message = messages[turnStart]
    if (message && turnStart < end)
      rows.push({
        key: `${message.id} end`,
        message,
        answer: toAnswer(messages.slice(turnStart, end)),
      })
    turnStart = end + 1
  }

  for (const [position, message] of messages.entries()) {
    const { id, role, content } = message
    const row = { key: id, message }
    if (role === 'user') {
      closeTurn(position)
      editable.push(row)
    }
    if (role !== 'tool' && content) rows.push(row)
    if (role !== 'assistant') continue
    for (const [index, call] of (message.toolCalls ?? []).entries()) {
      const result = results.get(call)
      rows.push({ key: `${id} ${index}`, message, call, result })
      if (result && isWrite(call) && mayHaveRun(result.metadata)) editable = []
    }
  }
  if (isOver) closeTurn(messages.length)
  for (const row of editable) row.editable = true
  return rows
}

function toAnswer(messages: Message[]): Answer {
  const first = messages[0] as Message
  const known = answers.get(first)
  const isSame =
    known?.messages.length === messages.length &&
    messages.every((message, index) => message === known.messages[index])
  if (isSame) return known
  const rated = messages.findLast(
    (each): each is AssistantMessage => each.role === 'assistant' && !!each.content,
  )
  const answer = { messages, rated }
  answers.set(first, answer)
  return answer
}
