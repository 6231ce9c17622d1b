import type { ToolErrorCode } from './codes.ts'
import type { ResultMetadata, ToolResultEvent } from './events.ts'

const NOT_SENT: readonly unknown[] = [
  'not_run',
  'declined',
  'unknown_tool',
  'invalid_arguments',
  'request_meta_failed',
] satisfies ToolErrorCode[]

/** Whether a call whose result has this `metadata` was sent, and so may have had an effect. */
export function mayHaveRun(metadata: { error?: unknown; sent?: unknown } | undefined): boolean {
  return typeof metadata?.sent === 'boolean' ? metadata.sent : !NOT_SENT.includes(metadata?.error)
}

/** The event that gives a call its result. */
export function toolResult(
  toolCallId: string,
  content: ToolResultEvent['content'],
  metadata?: ResultMetadata,
): ToolResultEvent {
  const messageId = crypto.randomUUID()
  return { type: 'TOOL_CALL_RESULT', messageId, toolCallId, role: 'tool', content, metadata }
}

/** The result of a call that failed. The model and the user both read `message`. */
export function failedResult(
  toolCallId: string,
  { code, message, sent }: { code: ToolErrorCode; message: string; sent?: boolean },
): ToolResultEvent {
  const metadata: ResultMetadata = { error: code }
  if (sent !== undefined && sent !== mayHaveRun(metadata)) metadata.sent = sent
  return toolResult(toolCallId, `Error (${code}): ${message}`, metadata)
}

/** The result of a call whose run ended first. Pass `sent` as `true` unless it certainly was not. */
export function unfinishedResult(toolCallId: string, sent: boolean): ToolResultEvent {
  return sent
    ? failedResult(toolCallId, {
        code: 'tool_interrupted',
        message:
          'The call was interrupted before its result came. It may have run, so check before you repeat it.',
      })
    : failedResult(toolCallId, {
        code: 'not_run',
        message: 'The call was cancelled before it was sent. It did not run.',
      })
}
