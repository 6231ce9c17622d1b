import { PROTOCOL_VERSION } from '@ag-ui/core'
import type { Config, RunSettings } from '../config/config.ts'
import { reportError } from './report.ts'
import { Toolbox } from '../tools/mcp/toolbox.ts'
import type { LastEvent, Message, RunEvent } from '../protocol/events.ts'
import { Refusal, RunError } from '../util/errors.ts'
import type { PlannedCall } from './calls.ts'
import { Conversation, unansweredCallIds } from './conversation.ts'
import { converse } from './loop.ts'
import type { PauseStore } from './pause.ts'
import type { RunRequest } from './request.ts'
import { claimAnswers } from './resume.ts'
import { RunSummary } from './summary.ts'

/** What a run may read and emit in all. With its copies, more would not fit a Worker's 128 MB. */
const RUN_BYTES = 16 * 1024 * 1024
const BYTES_A_CHAR = 2

/** What the Worker, or a thread's Durable Object, lends to a run. */
export interface RunHost {
  config: Config
  pauses: PauseStore
  waitUntil(work: Promise<unknown>): void
}

export interface AdmittedRun {
  request: RunRequest
  settings: RunSettings
  resumed: PlannedCall[]
}

export interface Run {
  /** Settles, without rejecting, after the last event. */
  done: Promise<void>
  stop(): void
}

/** The last point at which a run can be refused. */
export async function admitRun(request: RunRequest, host: RunHost): Promise<AdmittedRun> {
  const settings = await host.config.settingsFor(request.user)
  return { request, settings, resumed: await claimAnswers(request, host.pauses) }
}

type RunIds = Pick<RunRequest, 'threadId' | 'runId'>

export function runStarted({ threadId, runId }: RunIds): RunEvent {
  return { type: 'RUN_STARTED', threadId, runId, protocolVersion: PROTOCOL_VERSION }
}

export function runCancelled({ threadId, runId }: RunIds): LastEvent {
  return { type: 'RUN_FINISHED', threadId, runId, outcome: { type: 'cancelled' } }
}

/** Runs a turn. `deliver` gets `RUN_STARTED` at once, and in the end exactly one last event. */
export function startRun(
  { request, settings, resumed }: AdmittedRun,
  host: RunHost,
  newestFirst: Iterable<Message>,
  deliver: (event: RunEvent) => void,
): Run {
  const { config, pauses } = host
  const { threadId, runId, metadata, user, userToken, traceparent } = request
  const limits = config.limits()
  const controller = new AbortController()
  const { signal } = controller
  const summary = new RunSummary()
  const conversation = new Conversation(newestFirst, {
    settings,
    limits,
    threadId,
    signal,
    emit,
    summary,
  })
  const report = (error: unknown) => host.waitUntil(reportError(error, config, { threadId, runId }))
  const toolbox = new Toolbox(settings.servers, {
    limits,
    signal,
    userToken,
    meta: { metadata, user, traceparent, env: config.env, hook: config.options.requestMeta },
    waitUntil: (work) => host.waitUntil(work),
    report,
    onUnavailable: (server, reason) =>
      emit({ type: 'CUSTOM', name: 'server_unavailable', value: { server, reason } }),
    onRead: (bytes) => discovered && spend(bytes),
  })

  let room = Math.max(RUN_BYTES, 2 * limits.bodyBytes)
  /** A tool list that is too large costs its server alone, not the run. */
  let discovered = false
  let ended = false
  function spend(size: number): void {
    room -= size
    if (room >= 0) return
    const message = 'The answers and tool results of this run are too large to hold.'
    controller.abort(new RunError('output_too_large', message))
  }
  function emit(event: RunEvent): void {
    if (ended) return
    // A result was counted as it was read: by now, parallel ones would have filled the memory.
    if (event.type !== 'TOOL_CALL_RESULT') spend(JSON.stringify(event).length * BYTES_A_CHAR)
    conversation.record(event)
    summary.observe(event)
    deliver(event)
  }

  async function perform() {
    for (const { call } of resumed) conversation.restore(call)
    // Any run but an answer cancels a pause. The model does not wait for that.
    const abandoned = resumed.length > 0 ? [] : unansweredCallIds(request.messages)
    const cancelling =
      abandoned.length > 0 && Promise.try(() => pauses.cancel(abandoned)).catch(report)
    try {
      const serverTools = await toolbox.open(
        resumed.flatMap(({ call, approved }) => (approved ? call.name : [])),
      )
      discovered = true
      return await converse(resumed, {
        request,
        settings,
        limits,
        conversation,
        serverTools,
        pauses,
        summary,
        signal,
        emit,
        report,
      })
    } finally {
      await cancelling
    }
  }

  function failed(thrown: unknown): LastEvent {
    const error = signal.aborted ? signal.reason : thrown
    if (error === STOPPED) return runCancelled(request)
    report(error)
    return { type: 'RUN_ERROR', ...explain(error) }
  }

  deliver(runStarted(request))
  const done = perform()
    .then((outcome): LastEvent => ({ type: 'RUN_FINISHED', threadId, runId, outcome }), failed)
    .then((last) => {
      ended = true
      host.waitUntil(toolbox.close())
      deliver({ ...last, usage: summary.usage && [summary.usage] })
      summary.log(request, last)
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
