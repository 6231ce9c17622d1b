import type { Message } from '../protocol/events.ts'
import type { RunRequest } from '../run/request.ts'
import type { MessageTable } from './message-table.ts'

const TITLE_CHARS = 80

export interface Intake {
  added: Message[]
  /** For a retry: the user message or tool result after which all is replaced. */
  retryAfterSeq?: number
}

/** What a request may change in a thread: it adds user messages and results of pending page tools. */
export function readIntake(
  request: RunRequest,
  stored: MessageTable,
  pendingCallIds: string[],
): Intake {
  const pending = new Set(pendingCallIds)
  const seen = new Set<string>()
  const isNew = ({ id }: Message) => !seen.has(id) && !stored.has(id) && seen.add(id)
  const added = request.messages.filter((message) =>
    message.role === 'tool'
      ? pending.has(message.toolCallId) && isNew(message) && pending.delete(message.toolCallId)
      : message.role === 'user' && isNew(message),
  )
  if (added.length > 0) return { added }

  const last = request.messages.at(-1)
  const input = stored.lastInput(last?.role === 'tool' ? 'tool' : 'user')
  const isRetry = last ? last.id === input?.id : request.resume.length === 0
  return { added, retryAfterSeq: isRetry ? input?.seq : undefined }
}

export function titleOf(messages: Message[]): string {
  const content = messages.find((message) => message.role === 'user')?.content ?? ''
  const text =
    typeof content === 'string'
      ? content
      : (content.find((part) => part.type === 'text')?.text ?? '')
  // Joined anew, as a slice would keep the whole message in memory.
  return [...text.trim().slice(0, 1000).replace(/\s+/g, ' ')].slice(0, TITLE_CHARS).join('')
}
