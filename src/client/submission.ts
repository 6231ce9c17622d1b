// What each kind of submission does to a chat's messages. A stored thread decides that for itself,
// by the same rules from protocol/, so there this is a preview. With `persist: false` it is final.
import type { ToolCall } from '@ag-ui/core'
import type { Message } from '../protocol/events.ts'
import { openCalls, wasSent } from '../protocol/open-calls.ts'
import { unfinishedResult } from '../protocol/results.ts'
import { countReplacedByEdit, countReplacedByRetry, hasSentWrite } from '../protocol/retry.ts'
import { toResultMessage } from '../protocol/transcript.ts'
import { toUserMessage } from './draft.ts'
import { ChatError } from './errors.ts'
import { randomId } from './ids.ts'
import { markStopped } from './messages.ts'
import { interruptsOf, submissionOf, type ChatState, type Submission } from './state.ts'
import { describeCall } from './tool-calls.ts'

/** A submission, worked out against the chat's messages. */
export interface Plan {
  /** The chat's messages once the service has accepted it. */
  preview: Message[]
  /** What a stored thread is sent. */
  input: Message[]
  /** For a retry or an edit: the messages to go back to if it fails. */
  original?: Message[]
}

/** @throws {ChatError} `has_effects`, for an edit that would remove a write. */
export function plan(state: ChatState, submission: Submission): Plan {
  const { messages, persist, ending } = state
  switch (submission.kind) {
    case 'answers':
    case 'app':
      return { preview: messages, input: [] }
    case 'results':
      return { preview: [...messages, ...submission.results], input: submission.results }
    case 'message': {
      const input = [toUserMessage(submission.id, submission.draft)]
      // The service closes an open pause itself. But /agent keeps no record of answers that it got.
      const earlier = !persist && ending?.maybeAnswered ? closeCalls(state) : messages
      return { preview: [...earlier, ...input], input }
    }
  }
  const original = closeCalls(state)
  const count =
    submission.kind === 'retry'
      ? countReplacedByRetry(original.toReversed(), submission.keptResultId)
      : countReplacedByEdit(original.toReversed(), submission.id)
  if (count === undefined)
    throw new ChatError('has_effects', 'A write was sent since this message.', 409)
  // A thread streams the results that close its pause, so the preview must not hold them too.
  const kept = (persist ? messages : original).slice(0, original.length - count)
  if (submission.kind !== 'retry') {
    const input = [toUserMessage(submission.id, submission.draft)]
    return { preview: [...kept, ...input], input, original }
  }
  const from = kept.findLast(({ id, role }) => role === 'user' || id === submission.keptResultId)
  return { preview: kept, input: from ? [from] : [], original }
}

/** The chat's messages, with a result for each call that will not get one from the service. */
export function closeCalls(state: ChatState): Message[] {
  const waiting = state.ending?.maybeAnswered
    ? []
    : interruptsOf(state).filter((each) => !wasSent(each))
  // A call is not sent while it waits for approval or a connection, or before its arguments are whole.
  const mayBeSent = (call: ToolCall) =>
    !waiting.some(({ toolCallId }) => toolCallId === call.id) && !!describeCall(call).args
  const results = openCalls(state.messages.toReversed()).map((call) =>
    toResultMessage(unfinishedResult(call.id, mayBeSent(call), randomId())),
  )
  return [...state.messages, ...results]
}

/**
 * The messages of a chat with `persist: false`, after a run that failed or was stopped. As in a
 * thread, what a retry or an edit replaced comes back, unless the attempt has sent a write.
 */
export function afterBrokenRun(state: ChatState, { preview, original }: Plan, failed: boolean) {
  const messages = closeCalls(state)
  const made = messages.slice(preview.length)
  const isRetry = submissionOf(state.phase)?.kind === 'retry'
  const isUndone = failed ? !hasSentWrite(made.toReversed()) : isRetry && made.length === 0
  if (original && isUndone) return original
  return failed || made.length === 0 ? messages : markStopped(messages)
}
