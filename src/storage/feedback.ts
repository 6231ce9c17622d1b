import type { Feedback } from '../config/hooks.ts'
import { Refusal } from '../util/errors.ts'
import { timestamp, type MessageTable } from './message-table.ts'
import type { RunState } from './run-state.ts'

/** Stores feedback in its answer's `metadata`, and returns the id of the run that made the answer. */
export function storeFeedback(
  messages: MessageTable,
  latest: RunState,
  feedback: Feedback,
): string {
  const { messageId, rating, comment } = feedback
  const found = messages.find(messageId)
  if (found?.role !== 'assistant')
    throw new Refusal(404, 'not_found', 'This thread has no answer with that messageId.')
  // The run would write over it.
  if (!latest.ending && found.seq > latest.baseSeq)
    throw new Refusal(409, 'thread_busy', 'This answer is still being written. Rate it afterwards.')

  const { runId } = messages.annotate(found.seq, {
    feedback: rating ? { rating, comment, ratedAt: timestamp() } : undefined,
  })
  // Version 1 did not store the run of each answer.
  return runId ?? latest.runId
}
