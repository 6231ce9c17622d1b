import type { AssistantMessage, ToolCall, ToolMessage } from '@ag-ui/core'
import type { Message, RunEvent, ToolResultEvent } from './events.ts'

/**
 * Applies an event of a run to its messages, and returns the index of the one that changed.
 * That message is replaced, never mutated, so callers can spot changes by identity.
 */
export function applyEvent(messages: Message[], event: RunEvent): number | undefined {
  switch (event.type) {
    case 'TEXT_MESSAGE_START':
      return editAnswer(messages, event.messageId, (answer) => ({
        content: '',
        ...answer,
        ...(event.metadata && { metadata: event.metadata }),
      }))
    case 'TEXT_MESSAGE_END': {
      const { messageId, metadata } = event
      if (!metadata) return undefined
      return editAnswer(messages, messageId, (answer) => ({
        ...answer,
        metadata: { ...answer.metadata, ...metadata },
      }))
    }
    case 'REASONING_MESSAGE_START':
      return messages.push({ id: event.messageId, role: 'reasoning', content: '' }) - 1
    case 'TEXT_MESSAGE_CONTENT':
    case 'REASONING_MESSAGE_CONTENT':
      return editText(messages, event.messageId, (text) => ({ content: text + event.delta }))
    case 'TOOL_CALL_START': {
      const call: ToolCall = {
        id: event.toolCallId,
        type: 'function',
        function: { name: event.toolCallName, arguments: '' },
        ...(event.metadata && { metadata: event.metadata }),
      }
      return editAnswer(messages, event.parentMessageId, (answer) => ({
        ...answer,
        toolCalls: [...(answer.toolCalls ?? []), call],
      }))
    }
    case 'TOOL_CALL_ARGS':
      return editCall(messages, event.toolCallId, (call) => ({
        function: { ...call.function, arguments: call.function.arguments + event.delta },
      }))
    case 'REASONING_ENCRYPTED_VALUE': {
      const edit = event.subtype === 'tool-call' ? editCall : editText
      return edit(messages, event.entityId, () => ({ encryptedValue: event.encryptedValue }))
    }
    case 'TOOL_CALL_RESULT': {
      const index = placeOfResult(messages, event.toolCallId)
      messages.splice(index, 0, toResultMessage(event))
      return index
    }
    case 'ACTIVITY_SNAPSHOT': {
      const { messageId: id, activityType, content, metadata } = event
      return messages.push({ id, role: 'activity', activityType, content, metadata }) - 1
    }
    default:
      return undefined
  }
}

/** The message that a result event adds to a chat. */
export function toResultMessage(event: ToolResultEvent): ToolMessage {
  const { messageId: id, role, toolCallId, content, metadata } = event
  return { id, role, toolCallId, content, ...(metadata && { metadata }) }
}

/** At the end, unless the user has written since the call: then before what they wrote. */
function placeOfResult(messages: Message[], toolCallId: string): number {
  const index = messages.findLastIndex(({ role }) => role !== 'user') + 1
  const answer = messages.findLast((message) => message.role === 'assistant')
  return answer?.toolCalls?.some(({ id }) => id === toolCallId) ? index : messages.length
}

/** A step's text and tool calls share one message, which either may begin. */
function editAnswer(
  messages: Message[],
  id: string,
  edit: (answer: AssistantMessage) => AssistantMessage,
): number {
  const index = messages.findLastIndex((message) => message.id === id)
  const answer = messages[index]
  if (answer?.role !== 'assistant') return messages.push(edit({ id, role: 'assistant' })) - 1
  messages[index] = edit(answer)
  return index
}

function editText(
  messages: Message[],
  id: string,
  edit: (text: string) => { content?: string; encryptedValue?: string },
): number | undefined {
  const index = messages.findLastIndex((message) => message.id === id)
  const message = messages[index]
  if (message?.role !== 'assistant' && message?.role !== 'reasoning') return undefined
  messages[index] = { ...message, ...edit(message.content ?? '') }
  return index
}

function editCall(
  messages: Message[],
  id: string,
  edit: (call: ToolCall) => Partial<ToolCall>,
): number | undefined {
  const index = messages.findLastIndex(
    (message) => message.role === 'assistant' && message.toolCalls?.some((call) => call.id === id),
  )
  const answer = messages[index]
  if (answer?.role !== 'assistant') return undefined
  const toolCalls = answer.toolCalls?.map((call) =>
    call.id === id ? { ...call, ...edit(call) } : call,
  )
  messages[index] = { ...answer, toolCalls }
  return index
}

/** The calls that a message makes. Only an answer has any. */
export function toolCallsOf(message: Message): ToolCall[] {
  return (message.role === 'assistant' && message.toolCalls) || []
}
