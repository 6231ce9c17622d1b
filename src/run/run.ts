import { PROTOCOL_VERSION } from '@ag-ui/core'
import type { Chat } from '../model/history/recent.ts'
import type { LastEvent, RunEvent } from '../protocol/events.ts'
import { Refusal, RunError } from '../util/errors.ts'
import { Hooks } from './hooks.ts'
import type { AdmittedRun, RunHost } from './host.ts'
import type { RunRequest } from './request.ts'
import { claimAnswers } from './resume.ts'
import { RunSummary } from './summary.ts'
import { reporter } from './report.ts'
import { runTurn } from './turn.ts'

export type { AdmittedRun, Chat, RunHost }

export interface Run {
  /** Settles, without rejecting, after the last event. */
  done: Promise<void>
  stop(): void
}

/** Reads the caller's settings and claims the pause that a request answers. May throw a `Refusal`. */
export async function admitRun(request: RunRequest, host: RunHost): Promise<AdmittedRun> {
  const settings = await host.config.settingsFor(request.user)
  const { pause, calls = [] } = (await claimAnswers(request, host.pauses)) ?? {}
  return { request, settings, pause, resumed: calls }
}

type RunIds = Pick<RunRequest, 'threadId' | 'runId'>

export function runStarted({ threadId, runId }: RunIds): RunEvent {
  return { type: 'RUN_STARTED', threadId, runId, protocolVersion: PROTOCOL_VERSION }
}

export function runCancelled({ threadId, runId }: RunIds): LastEvent {
  return { type: 'RUN_FINISHED', threadId, runId, outcome: { type: 'cancelled' } }
}

/**
 * Starts a run. `deliver` gets `RUN_STARTED` at once, and in the end exactly one last event.
 * Before that, every call to a server that does not wait in a pause has had its result.
 */
export function startRun(
  admitted: AdmittedRun,
  host: RunHost,
  chat: Chat,
  deliver: (event: RunEvent) => void,
): Run {
  const { request } = admitted
  const { threadId, runId } = request
  const controller = new AbortController()
  const summary = new RunSummary()
  const hooks = new Hooks(host, request)
  const report = reporter(host.config, host, { threadId, runId })

  function failed(thrown: unknown): LastEvent {
    const { aborted, reason } = controller.signal
    const error = aborted ? reason : thrown
    if (error === STOPPED) return runCancelled(request)
    report(error)
    return { type: 'RUN_ERROR', ...explain(error) }
  }

  deliver(runStarted(request))
  const done = runTurn(admitted, { host, chat, controller, summary, hooks, deliver, report })
    .then((outcome): LastEvent => ({ type: 'RUN_FINISHED', threadId, runId, outcome }), failed)
    .then((last) => {
      deliver({ ...last, usage: summary.usage && [summary.usage] })
      summary.log(request, last)
      hooks.onRunEnd(last, summary)
    })
    .catch(report)
  return { done, stop: () => controller.abort(STOPPED) }
}

const STOPPED = new DOMException('The run was stopped.', 'AbortError')

function explain(error: unknown): Pick<RunError, 'code' | 'message'> {
  if (error instanceof RunError) return { code: error.code, message: error.message }
  if (error instanceof Refusal) return { code: 'invalid_config', message: error.message }
  return { code: 'internal_error', message: 'The run failed unexpectedly.' }
}
