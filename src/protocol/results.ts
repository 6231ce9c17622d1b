import type { ToolErrorCode } from './codes.ts'
import type { ClientData, ResultMetadata, ToolResultEvent } from './events.ts'

const NOT_SENT: readonly unknown[] = [
  'not_run',
  'declined',
  'unknown_tool',
  'invalid_arguments',
  'request_meta_failed',
] satisfies ToolErrorCode[]

const INTERRUPTED = {
  code: 'tool_interrupted',
  message:
    'The call was interrupted before its result came. It may have run, so check before you repeat it.',
} as const

const NOT_RUN = {
  code: 'not_run',
  message: 'The call was cancelled before it was sent. It did not run.',
} as const

/** Whether a call whose result has this `metadata` was sent, and so may have had an effect. */
export function mayHaveRun(metadata: { error?: unknown; sent?: unknown } | undefined): boolean {
  return typeof metadata?.sent === 'boolean' ? metadata.sent : !NOT_SENT.includes(metadata?.error)
}

/** The event that gives a call its result. */
export function toolResult(
  toolCallId: string,
  content: ToolResultEvent['content'],
  metadata?: ResultMetadata,
  messageId: string = crypto.randomUUID(),
): ToolResultEvent {
  return { type: 'TOOL_CALL_RESULT', messageId, toolCallId, role: 'tool', content, metadata }
}

interface Failure {
  code: ToolErrorCode
  message: string
  sent?: boolean
  data?: ClientData
}

/** The result of a call that failed. The model and the user both read `message`. */
export function failedResult(
  toolCallId: string,
  { code, message, sent, data }: Failure,
  messageId?: string,
): ToolResultEvent {
  const metadata: ResultMetadata = { ...data, error: code }
  if (sent !== undefined && sent !== mayHaveRun(metadata)) metadata.sent = sent
  return toolResult(toolCallId, `Error (${code}): ${message}`, metadata, messageId)
}

/**
 * The result of a call whose run ended first.
 * @param sent `true` unless the call certainly was not sent.
 * @param messageId For a page on plain HTTP, which has no `crypto.randomUUID()`.
 */
export function unfinishedResult(
  toolCallId: string,
  sent: boolean,
  messageId?: string,
): ToolResultEvent {
  return failedResult(toolCallId, sent ? INTERRUPTED : NOT_RUN, messageId)
}
