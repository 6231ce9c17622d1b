import type { ActivityMessage, ToolCall, ToolMessage } from '@ag-ui/core'
import { pairCalls } from '../../client/tool-calls.ts'
import type { Message } from '../../protocol/events.ts'
import { mayHaveRun } from '../../protocol/results.ts'
import { isWrite } from '../../protocol/retry.ts'
import { toolCallsOf } from '../../protocol/transcript.ts'

/** A user message and all that answered it. */
export interface Turn {
  key: string
  messages: Message[]
  rows: Row[]
  /** Whether it holds a write that was sent, which no edit may remove. */
  hasWrite: boolean
}

/** A text, or a tool call with its result. Rows hold the messages' own objects. */
interface Row {
  key: string
  message: Message
  call?: ToolCall
  result?: ToolMessage
  /** The view of the result, if its tool is an MCP App. */
  app?: ActivityMessage
}

/** By their first message. */
const knownTurns = new WeakMap<Message, Turn>()

/** Splits a chat into turns. A turn keeps its identity while its messages do, so Vue skips it. */
export function toTurns(messages: readonly Message[]): Turn[] {
  const groups: Message[][] = []
  let withLastAnswer: Message[] | undefined
  for (const message of messages) {
    if (message.role === 'user' || groups.length === 0) groups.push([])
    // A call that was approved along with a new message has its result after that message.
    const group =
      (['tool', 'activity'].includes(message.role) && withLastAnswer) ||
      (groups.at(-1) as Message[])
    group.push(message)
    if (message.role === 'assistant') withLastAnswer = group
  }
  return groups.map(toTurn)
}

function toTurn(messages: Message[]): Turn {
  const first = messages[0] as Message
  const known = knownTurns.get(first)
  const isSame =
    known?.messages.length === messages.length &&
    messages.every((message, index) => message === known.messages[index])
  if (isSame) return known

  const { results } = pairCalls(messages)
  const apps = messages.filter((message) => message.role === 'activity')
  const rows = messages.flatMap((message): Row[] => {
    const { id, role, content } = message
    const calls = toolCallsOf(message)
    return [
      ...(role !== 'tool' && role !== 'activity' && content ? [{ key: id, message }] : []),
      ...calls.map((call, index) => ({
        key: `${id} ${index}`,
        message,
        call,
        result: results.get(call),
        app: apps.find((app) => app.content.toolCallId === call.id),
      })),
    ]
  })
  const hasWrite = [...results].some(
    ([call, result]) => isWrite(call) && mayHaveRun(result.metadata),
  )
  const turn = { key: first.id, messages, rows, hasWrite }
  knownTurns.set(first, turn)
  return turn
}
