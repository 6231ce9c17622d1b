import type { AssistantMessage, ToolCall, UserMessage } from '@ag-ui/core'
import type { ContentPart, ModelMessage } from '@tanstack/ai'
import type { Message } from '../protocol/events.ts'

import { parseObject } from '../util/json.ts'
import { legalToolName } from '../util/text.ts'

type Thinking = NonNullable<ModelMessage['thinking']>

const NO_RESULT =
  'No result: this call was stopped or cancelled. It may or may not have run, and was not repeated.'
/** Some providers refuse blank text, which would end a stored chat for good. */
const BLANK = '(empty)'
/** `chat()` takes a call with no id for one that has no result. */
const NO_ID = 'call'

/**
 * Builds the model's messages from abridged history, field by field, so nothing else can ride
 * along. Every call is followed by exactly one result, as providers demand.
 */
export function toModelMessages(history: readonly Message[]): ModelMessage[] {
  const prompt: ModelMessage[] = []
  const results = new Map<string, ModelMessage>()
  // A step's reasoning may come before its answer begins, or after.
  let step: { thinking: Thinking; answered: boolean } = { thinking: [], answered: false }

  for (const message of history) {
    if (message.role === 'reasoning') {
      step.thinking.push({ content: message.content, signature: message.encryptedValue })
      continue
    }
    if (message.role !== 'assistant' || step.answered) step = { thinking: [], answered: false }

    if (message.role === 'user') {
      prompt.push({ role: 'user', content: toContent(message.content) })
    } else if (message.role === 'tool') {
      const result = results.get(message.toolCallId)
      if (result) result.content = orBlank(String(message.content))
    } else if (
      message.role === 'assistant' &&
      (hasText(message.content) || message.toolCalls?.length)
    ) {
      step.answered = true
      prompt.push(toAnswer(message, step.thinking))
      for (const { id } of message.toolCalls ?? []) {
        const result: ModelMessage = { role: 'tool', toolCallId: id || NO_ID, content: NO_RESULT }
        results.set(id, result)
        prompt.push(result)
      }
    }
  }
  return prompt
}

function toAnswer(message: AssistantMessage, thinking: Thinking): ModelMessage {
  const content = hasText(message.content) ? message.content : null
  const answer: ModelMessage = { role: 'assistant', content, thinking }
  if (message.toolCalls?.length) answer.toolCalls = message.toolCalls.map(toCall)
  return answer
}

function toCall({ id, function: { name, arguments: text }, encryptedValue }: ToolCall) {
  return {
    id: id || NO_ID,
    type: 'function' as const,
    // Providers refuse a history with an illegal name or broken arguments, even their own.
    function: { name: legalToolName(name), arguments: parseObject(text) ? text : '{}' },
    metadata: encryptedValue ? { thoughtSignature: encryptedValue } : undefined,
  }
}

function toContent(content: UserMessage['content']): string | ContentPart[] {
  if (typeof content === 'string') return orBlank(content)
  const parts = content.filter((part) => part.type !== 'text' || hasText(part.text))
  // Endpoints for text-only models may take no parts at all.
  if (parts.every((part) => part.type === 'text')) {
    return orBlank(parts.map((part) => part.text).join('\n'))
  }
  return parts.map((part) =>
    part.type === 'text'
      ? { type: 'text', content: part.text }
      : { type: 'image', source: part.source },
  )
}

function hasText(text: string | undefined): text is string {
  return /\S/.test(text ?? '')
}

function orBlank(text: string): string {
  return hasText(text) ? text : BLANK
}
