import { isLastEvent, type LastEvent } from '../protocol/events.ts'
import { runCancelled, runStarted, startRun } from '../run/run.ts'
import type { AdmittedRun, Run, RunHost } from '../run/run.ts'
import type { EventLog } from './event-log.ts'
import type { MessageTable } from './message-table.ts'
import { Recorder } from './recorder.ts'
import type { RunState } from './store.ts'

export const STORAGE_FAILED: LastEvent = {
  type: 'RUN_ERROR',
  code: 'internal_error',
  message: "The thread's storage failed. Its latest messages may be missing.",
}

export interface Recording {
  state: RunState
  messages: MessageTable
  log: EventLog
  report(error: unknown): void
}

export interface RecordedRun {
  /** The last event, which is not yet in the log. It comes whatever fails. */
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
  { state, messages, log, report }: Recording,
): RecordedRun {
  const { promise: ending, resolve } = Promise.withResolvers<LastEvent>()
  let run: Run | undefined
  let failed = false
  function fail(error: unknown): void {
    if (!failed) report(error)
    failed = true
    // No call may be sent that is not on record.
    run?.stop()
  }
  function endAtOnce(last: LastEvent): void {
    log.append(runStarted(state))
    resolve(last)
  }

  const recorder = new Recorder(messages, state.baseSeq + 1, fail)
  try {
    if (!admitted) endAtOnce(runCancelled(state))
    else
      run = startRun(admitted, host, messages.newestFirst(), (event) => {
        recorder.record(event)
        if (isLastEvent(event)) resolve(failed ? STORAGE_FAILED : event)
        else log.append(event)
      })
  } catch (error) {
    fail(error)
    endAtOnce(STORAGE_FAILED)
  }
  return { ending, stop: () => run?.stop() }
}
