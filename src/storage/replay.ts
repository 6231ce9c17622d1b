import type { LastEvent, RunEvent } from '../protocol/events.ts'
import { runStarted } from '../run/run.ts'
import { EventLog, eventId, idField } from './event-log.ts'
import type { RunState, ThreadStore } from './store.ts'

/** Where a reader wants to begin: at the thread's messages, at the run's start, or after an event. */
export type Position = 'snapshot' | 'start' | { after: string }

const INCOMPLETE: LastEvent = {
  type: 'RUN_ERROR',
  code: 'internal_error',
  message: 'The thread changed, or could not be read, while it was being sent. Load it again.',
}

/** SSE frames of a thread's latest run: the exact events where they are kept, else a snapshot. */
export function replay(
  store: ThreadStore,
  state: RunState,
  live: EventLog | undefined,
  position: Position,
  report: (error: unknown) => void,
): AsyncGenerator<string> {
  const { key } = state
  if (position !== 'snapshot') {
    const lines = live ? undefined : store.keptEvents()
    const log = live ?? (lines && new EventLog(key, lines))
    const from = position === 'start' ? 0 : log?.indexAfter(position.after)
    if (log && from !== undefined) return log.frames(from)
  }
  const hasAll = typeof position === 'object' && position.after === eventId(key, 'end')
  const messages = store.messages.jsonItems(live ? state.baseSeq : store.messages.lastSeq())

  async function* snapshot(): AsyncGenerator<string, void, void> {
    if (hasAll) return
    yield `${frame(runStarted(state))}data: {"type":"MESSAGES_SNAPSHOT","messages":[`
    try {
      yield* messages
    } catch (error) {
      report(error)
      return yield `]}\n\n${frame(INCOMPLETE)}`
    }
    if (state.ending) return yield `]}\n\n${idField(key, 'end')}${frame(state.ending)}`
    // With this id, a reader that is cut off here goes on without a second snapshot.
    yield `]}\n${idField(key, 0)}\n`
    yield* live?.frames(1) ?? []
  }
  return snapshot()
}

function frame(event: RunEvent): string {
  return `data: ${JSON.stringify(event)}\n\n`
}
