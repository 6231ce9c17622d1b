import { isLastEvent, type LastEvent, type RunEvent } from '../protocol/events.ts'
import { runCancelled, runStarted, startRun } from '../run/run.ts'
import type { AdmittedRun, Chat, Run, RunHost } from '../run/run.ts'
import { EventLog } from './event-log.ts'
import { mapParts } from './media-table.ts'
import { Recorder } from './recorder.ts'
import type { RunState } from './run-state.ts'
import type { ThreadStore } from './store.ts'

export const STORAGE_FAILED: LastEvent = {
  type: 'RUN_ERROR',
  code: 'internal_error',
  message: "The thread's storage failed. Its latest messages may be missing.",
}

/** Where a run is recorded. */
export interface Recording {
  state: RunState
  store: ThreadStore
  /** By default, the stored messages. */
  chat?: Chat
  /** Events whose messages are stored already. They follow `RUN_STARTED`. */
  leading?: RunEvent[]
  report(error: unknown): void
}

export interface RecordedRun {
  state: RunState
  log: EventLog
  /** The last event, which is not in the log. It comes whatever fails. */
  ending: Promise<LastEvent>
  stop(): void
}

/**
 * Runs a turn, storing each event before a reader can see it.
 * @param admitted Absent for a run that was stopped before it could start.
 */
export function recordRun(
  admitted: AdmittedRun | undefined,
  host: RunHost,
  { state, store, chat, leading = [], report }: Recording,
): RecordedRun {
  const log = new EventLog(state.key)
  const { promise: ending, resolve } = Promise.withResolvers<LastEvent>()
  const recorder = new Recorder(store.messages, state, fail)
  let run: Run | undefined
  let failed = false

  function fail(error: unknown): void {
    if (!failed) report(error)
    failed = true
    // No call may be sent that is not on record.
    run?.stop()
  }

  /** Stores a result's media first, so that the log and the message share one copy. */
  function withMediaStored(event: RunEvent): RunEvent {
    if (event.type !== 'TOOL_CALL_RESULT') return event
    try {
      return mapParts(event, (parts) => store.media.extract(parts))
    } catch (error) {
      fail(error)
      return event
    }
  }

  function deliver(emitted: RunEvent): void {
    if (emitted.type === 'RUN_STARTED') return
    const event = withMediaStored(emitted)
    recorder.record(event)
    if (isLastEvent(event)) resolve(failed ? STORAGE_FAILED : event)
    else log.append(event)
  }

  function beforeWrite(toolCallId: string): void {
    ;(state.sentCallIds ??= []).push(toolCallId)
    store.saveRun(state)
  }

  for (const event of [runStarted(state), ...leading]) log.append(event)
  try {
    chat ??= { newestFirst: store.messages.newestFirst(), length: store.messages.lastSeq() }
    if (admitted) run = startRun(admitted, { ...host, beforeWrite }, chat, deliver)
    else resolve(runCancelled(state))
  } catch (error) {
    fail(error)
    resolve(STORAGE_FAILED)
  }
  return { state, log, ending, stop: () => run?.stop() }
}
