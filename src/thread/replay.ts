import { runStarted } from '../run/run.ts'
import { EventLog, eventId, frame } from './event-log.ts'
import type { RunState, ThreadStore } from './store.ts'

/** Where a reader wants to begin: at the thread's messages, at the run's start, or after an event. */
export type Position = 'snapshot' | 'start' | { after: string }

/** SSE frames of a thread's latest run: the exact events where they are kept, else a snapshot. */
export async function* replay(
  store: ThreadStore,
  state: RunState,
  live: EventLog | undefined,
  position: Position,
): AsyncGenerator<string> {
  if (position !== 'snapshot') {
    if (position !== 'start' && position.after === eventId(state.runSeq, 'end')) return
    const kept = live ? undefined : store.eventsOf(state)
    const log = live ?? (kept && new EventLog(state.runSeq, kept))
    const from = position === 'start' ? 0 : log?.indexAfter(position.after)
    if (log && from !== undefined) return yield* log.frames(from)
  }

  const lastSeq = live ? state.baseSeq : store.messages.lastSeq()
  // With this id, a reader that is cut off here goes on without a second snapshot.
  const id = live ? `id: ${eventId(state.runSeq, 0)}\n` : ''
  yield `${frame(runStarted(state))}${id}data: {"type":"MESSAGES_SNAPSHOT","messages":`
  yield* store.messages.jsonArray(lastSeq)
  yield '}\n\n'
  if (live) yield* live.frames(1)
  else if (state.ending) yield frame(state.ending, eventId(state.runSeq, 'end'))
}
