import type { LastEvent, RunEvent } from '../protocol/events.ts'
import { runStarted } from '../run/run.ts'
import { endIdOf, EventLog, idField } from './event-log.ts'
import type { Presenter } from './media-replies.ts'
import type { EndedRun, RunState } from './run-state.ts'
import type { ThreadStore } from './store.ts'

const INCOMPLETE: LastEvent = {
  type: 'RUN_ERROR',
  code: 'internal_error',
  message: 'The thread changed, or could not be read, while it was being sent. Load it again.',
}

/** Where a reader begins: at the thread's messages, at the run's start, or after an event. */
export type Position = 'snapshot' | 'start' | { after: string }

/** What one reader of a thread is served from. */
export interface Reading {
  store: ThreadStore
  present: Presenter
  report(error: unknown): void
}

/** @param isOwnRun Whether the reader posted the latest run, and so knows what it added. */
export function positionOf(state: RunState, isOwnRun: boolean, lastEventId?: string): Position {
  if (isOwnRun && (!lastEventId || lastEventId === endIdOf(state.previousKey)))
    return state.needsSnapshot ? 'snapshot' : 'start'
  return lastEventId ? { after: lastEventId } : 'snapshot'
}

/** SSE frames of a thread's latest run: the exact events where they are kept, else a snapshot. */
export function replay(
  state: RunState,
  live: EventLog | undefined,
  position: Position,
  reading: Reading,
): AsyncGenerator<string> {
  const { key, leadingResults = 0 } = state
  if (typeof position === 'object' && position.after === endIdOf(key)) return nothing()
  if (position !== 'snapshot') {
    const lines = live ? undefined : reading.store.keptEvents()
    const log = live ?? (lines && new EventLog(key, lines).close(state as EndedRun))
    const from = position === 'start' ? 0 : log?.indexAfter(position.after)
    if (log && from !== undefined) return follow(log, from, reading)
  }
  const messages = readMessages(reading, live && state.baseSeq)

  async function* fromSnapshot() {
    yield frame(runStarted(state))
    // With an id, a reader that is cut off after the snapshot goes on without a second one.
    if (!(yield* snapshot(messages, reading, live && idField(key, leadingResults)))) return
    if (live) yield* follow(live, leadingResults + 1, reading)
    else yield lastFrame(state as EndedRun)
  }
  return fromSnapshot()
}

async function* nothing(): AsyncGenerator<string> {}

async function* follow(log: EventLog, from: number, reading: Reading): AsyncGenerator<string> {
  const run = yield* log.frames(from, reading.present)
  if (run.restored && !(yield* snapshot(readMessages(reading, run.replaced?.last), reading))) return
  yield lastFrame(run)
}

function readMessages({ store: { messages }, present }: Reading, lastSeq = messages.lastSeq()) {
  return messages.jsonBatches(lastSeq, present)
}

/** One `MESSAGES_SNAPSHOT`, in pieces. Returns false if it had to end the stream with an error. */
function* snapshot(batches: Iterable<Iterable<string>>, { report }: Reading, idLine = '') {
  let isInBatch = false
  yield 'data: {"type":"MESSAGES_SNAPSHOT","messages":['
  try {
    for (const batch of batches) {
      isInBatch = true
      yield* batch
      isInBatch = false
    }
  } catch (error) {
    report(error)
    // In mid-message the JSON cannot be closed. Clients discard an event that has no end.
    if (!isInBatch) yield `]}\n\n${frame(INCOMPLETE)}`
    return false
  }
  yield `]}\n${idLine}\n`
  return true
}

function lastFrame({ key, ending }: EndedRun): string {
  return idField(key, 'end') + frame(ending)
}

function frame(event: RunEvent): string {
  return `data: ${JSON.stringify(event)}\n\n`
}
