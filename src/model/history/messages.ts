import type { ToolCall } from '@ag-ui/core'
import type { Message } from '../../protocol/events.ts'
import { parseExactJson } from '../../util/exact-json.ts'
import { parseObject } from '../../util/json.ts'
import { hasText, legalToolName, wellFormed } from '../../util/text.ts'
import type { AnsweredCall, AssistantMessage, PromptMessage, UserMessage } from '../model.ts'
import { BLANK, GO_ON, NO_ANSWER, NO_RESULT } from './notes.ts'
import { toUserParts } from './user-parts.ts'

/** A longer id is replaced, as ids do not count towards the size of a history. */
const MAX_ID_CHARS = 256
const ESCAPED_SURROGATE = /\\ud[89a-f]/i

/**
 * Builds the model's messages from abridged history. It goes field by field, so nothing else in a
 * client's messages can reach the model.
 */
export function toPromptMessages(history: readonly Message[]): PromptMessage[] {
  return inStrictOrder(groupSteps(history))
}

/** Joins each answer with its reasoning, which may come before or after it, and with its results. */
function groupSteps(history: readonly Message[]): PromptMessage[] {
  const messages: PromptMessage[] = []
  const calls = new Map<string, AnsweredCall>()
  let step = emptyStep()

  for (const message of history) {
    if (message.role === 'reasoning') {
      step.reasoning.push({ text: wellFormed(message.content), signature: message.encryptedValue })
      continue
    }
    if (message.role !== 'assistant' || step === messages.at(-1)) step = emptyStep()

    if (message.role === 'user') {
      messages.push({ role: 'user', content: toUserParts(message.content) })
    } else if (message.role === 'tool') {
      const call = calls.get(message.toolCallId)
      const result = wellFormed(String(message.content))
      if (call) call.result = hasText(result) ? result : BLANK
    } else if (message.role === 'assistant') {
      const text = wellFormed(message.content ?? '')
      step.text = hasText(text) ? text : ''
      for (const given of message.toolCalls ?? []) {
        const call = toCall(given)
        step.calls.push(call)
        calls.set(given.id, call)
      }
      if (step.text || step.calls.length > 0) messages.push(step)
    }
  }
  return messages
}

/** Strict providers want a user first, an answer before each later user, and no answer last. */
function inStrictOrder(messages: PromptMessage[]): PromptMessage[] {
  const ordered: PromptMessage[] = []
  const isFinal = (last?: PromptMessage): last is AssistantMessage =>
    last?.role === 'assistant' && last.calls.length === 0

  for (let message of messages) {
    const last = ordered.at(-1)
    if (message.role === 'user') {
      if (last && !isFinal(last)) ordered.push({ ...emptyStep(), text: NO_ANSWER })
    } else if (!last) {
      ordered.push(userSays(BLANK))
    } else if (isFinal(last)) {
      ordered.pop()
      message = { ...message, text: [last.text, message.text].filter(Boolean).join('\n\n') }
    }
    ordered.push(message)
  }
  if (ordered.length === 0 || isFinal(ordered.at(-1))) ordered.push(userSays(GO_ON))
  return ordered
}

/** Providers refuse a history with an illegal name or broken arguments, even their own. */
function toCall({ id, function: call, encryptedValue }: ToolCall): AnsweredCall {
  return {
    id: id.length > MAX_ID_CHARS ? '' : id,
    name: legalToolName(call.name),
    arguments: toArguments(wellFormed(call.arguments)),
    signature: encryptedValue,
    result: NO_RESULT,
  }
}

function toArguments(json: string): string {
  if (!parseObject(json)) return '{}'
  if (!ESCAPED_SURROGATE.test(json)) return json
  return JSON.stringify(parseExactJson(json), (_, value: unknown) =>
    typeof value === 'string' ? wellFormed(value) : value,
  )
}

function emptyStep(): AssistantMessage {
  return { role: 'assistant', reasoning: [], text: '', calls: [] }
}

function userSays(text: string): UserMessage {
  return { role: 'user', content: [{ type: 'text', text }] }
}
