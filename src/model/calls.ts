import type { AnsweredCall, PromptMessage } from './model.ts'

/** OpenAI limits the length of a call's id, and Anthropic its characters. */
export const PORTABLE_CALL_ID = /^[\w-]{1,40}$/

export function newCallId(): string {
  return `call_${crypto.randomUUID().replaceAll('-', '').slice(0, 24)}`
}

/** Gives a new id to each call that repeats one, or whose id the provider would refuse. */
export function withValidCallIds(
  messages: PromptMessage[],
  isValid = (call: AnsweredCall) => PORTABLE_CALL_ID.test(call.id),
): PromptMessage[] {
  const used = new Set<string>()
  let renamed = 0
  // Nine letters and digits, which is all that Mistral takes.
  const nextId = () => `call${String(++renamed).padStart(5, '0')}`
  return mapCalls(messages, (call) => {
    let id = isValid(call) ? call.id : nextId()
    while (used.has(id)) id = nextId()
    used.add(id)
    return { ...call, id }
  })
}

export function mapCalls(
  messages: PromptMessage[],
  change: (call: AnsweredCall) => AnsweredCall,
): PromptMessage[] {
  return messages.map((message) =>
    message.role === 'assistant' && message.calls.length > 0
      ? { ...message, calls: message.calls.map(change) }
      : message,
  )
}
