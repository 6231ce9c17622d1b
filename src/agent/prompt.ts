import type { AssistantMessage, ToolCall, UserMessage } from '@ag-ui/core'
import type { ContentPart, ModelMessage } from '@tanstack/ai'
import type { Message } from '../protocol/events.ts'
import { isRecord, parseJson } from '../util/json.ts'
import { legalToolName } from '../util/text.ts'

type Thinking = NonNullable<ModelMessage['thinking']>

const NO_RESULT =
  'No result: this call was stopped or cancelled. It may or may not have run, and was not repeated.'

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
      if (result) result.content = defuse(String(message.content))
    } else if (message.role === 'assistant' && (message.content || message.toolCalls?.length)) {
      step.answered = true
      prompt.push(toAnswer(message, step.thinking))
      for (const { id } of message.toolCalls ?? []) {
        const result: ModelMessage = { role: 'tool', toolCallId: id, content: NO_RESULT }
        results.set(id, result)
        prompt.push(result)
      }
    }
  }
  return prompt
}

function toAnswer(message: AssistantMessage, thinking: Thinking): ModelMessage {
  const answer: ModelMessage = { role: 'assistant', content: message.content || null, thinking }
  if (message.toolCalls?.length) answer.toolCalls = message.toolCalls.map(toCall)
  return answer
}

function toCall({ id, function: { name, arguments: text }, encryptedValue }: ToolCall) {
  return {
    id,
    type: 'function' as const,
    // Providers refuse a history with an illegal name or broken arguments, even their own.
    function: { name: legalToolName(name), arguments: isRecord(parseJson(text)) ? text : '{}' },
    metadata: encryptedValue ? { thoughtSignature: encryptedValue } : undefined,
  }
}

function toContent(content: UserMessage['content']): string | ContentPart[] {
  if (typeof content === 'string') return content
  return content.map((part) =>
    part.type === 'text'
      ? { type: 'text', content: part.text }
      : { type: 'image', source: part.source },
  )
}

/** `chat()` takes a JSON result with `pendingExecution: true` for a call that has yet to run. */
function defuse(result: string): string {
  return result.includes('"pendingExecution"') ? `Result: ${result}` : result
}
