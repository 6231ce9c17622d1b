import type { ModelCall } from '../model/model.ts'
import { APP_ACTIVITY, type AppContent } from '../protocol/apps.ts'
import type { RunEvent, ToolResultEvent } from '../protocol/events.ts'
import { failedResult, mayHaveRun, toolResult, unfinishedResult } from '../protocol/results.ts'
import type { PlannedCall, Toolbox } from '../tools/toolbox.ts'
import { CallError } from '../util/errors.ts'
import type { Audit } from './audit.ts'
import type { RunBudget } from './budget.ts'
import { hasBeenSent, type PausedCall } from './pause.ts'
import type { RunSummary } from './summary.ts'

/** A view's call. `app` is the server of the stored call that the view shows. */
export interface CallOfApp {
  app: string
  tool: string
  args: Record<string, unknown>
}

/** What is left of a step's calls once all that can run has run. */
export interface Waiting {
  forUser: PausedCall[]
  forPage: ModelCall[]
}

export interface CallRunnerContext {
  toolbox: Toolbox
  audit: Audit
  budget: RunBudget
  summary: RunSummary
  signal: AbortSignal
  /** The digest of the run's metadata, which marks the results that it shaped. */
  scope: string
  emit(event: RunEvent): void
  report(error: unknown): void
  beforeWrite(toolCallId: string): void
}

/** Runs the model's calls, and sees to it that each gets one result, however the run ends. */
export class CallRunner {
  /** The id of the assistant message that made the latest calls. */
  stepId: string
  readonly #context: CallRunnerContext
  /** The calls that still need a result, by id, and whether each has been sent. */
  readonly #open = new Map<string, boolean>()

  /** @param resumed The calls of a pause, which the message `stepId` made. */
  constructor(resumed: PlannedCall[], stepId: string, context: CallRunnerContext) {
    this.stepId = stepId
    this.#context = context
    for (const { call, sentBefore = false } of resumed) this.#open.set(call.id, sentBefore)
  }

  /** A call needs a result from the moment that it begins, even if the model never finishes it. */
  observe(event: RunEvent): void {
    if (event.type !== 'TOOL_CALL_START') return
    this.stepId = event.parentMessageId
    if (event.metadata) this.#open.set(event.toolCallId, false)
  }

  /** Runs a step's calls side by side, and emits each result as it comes. */
  async run(calls: PlannedCall[]): Promise<Waiting> {
    const waiting: Waiting = { forUser: [], forPage: [] }
    // Not `Promise.all`, which would end the run while other calls are still on their way.
    const outcomes = await Promise.allSettled(calls.map((call) => this.#settle(call)))
    this.#context.signal.throwIfAborted()
    outcomes.forEach((outcome, index) => {
      if (outcome.status === 'rejected') throw outcome.reason
      if (outcome.value === 'client') waiting.forPage.push(calls[index]!.call)
      else if (outcome.value) waiting.forUser.push(outcome.value)
    })
    if (waiting.forUser.length === 0) return waiting

    // AG-UI lets a run end on interrupts or on page tools, not on both.
    const message =
      'Another call had to wait for the user. Make this call again if it is still needed.'
    for (const { id } of waiting.forPage.splice(0))
      this.#emit(failedResult(id, { code: 'not_run', message }))
    return waiting
  }

  /** Gives a result to every call that has none, but for those that wait in the run's pause. */
  finish(paused: PausedCall[] = []): void {
    for (const { call } of paused) this.#open.delete(call.id)
    for (const [id, sent] of this.#open) this.#emit(unfinishedResult(id, sent))
  }

  async #settle(planned: PlannedCall): Promise<PausedCall | 'client' | undefined> {
    const { toolbox, audit, budget, summary, signal, emit, report } = this.#context
    const { call } = planned
    const { id, name } = call
    const origin = toolbox.originOf(name, call.app)
    const startedAt = Date.now()
    const log = (error?: string) => origin && summary.addCall(origin, Date.now() - startedAt, error)
    audit.start(call)
    const reply = budget.meter(this.stepId)
    try {
      const outcome = await toolbox.call(planned, {
        signal,
        stepId: this.stepId,
        onRead: reply.onRead,
        // An approved call counts as a write, which is what its `TOOL_CALL_START` may have said.
        onSend: () => this.#markSent(id, !origin?.readOnly || Boolean(planned.approved)),
        onProgress: (progress) =>
          emit({ type: 'CUSTOM', name: 'tool_progress', value: { toolCallId: id, ...progress } }),
      })
      reply.keep()
      if (outcome.type === 'client') return 'client'
      if (outcome.type === 'pause') {
        const { wait } = outcome
        if (wait.reason !== 'tool_call') log(wait.reason)
        this.#open.set(id, hasBeenSent(wait))
        return { ...wait, call, ...audit.recordOf(id) }
      }
      log()
      const { content, structured, userContent, app } = outcome
      const sources = outcome.sources?.length ? outcome.sources : undefined
      this.#emit(toolResult(id, content, { structured, userContent, sources }))
      if (app) this.#showApp({ ...app, toolCallId: id })
    } catch (error) {
      // A tool's own error message is kept, and can be as large as any result.
      if (error instanceof CallError && error.code === 'tool_error') reply.keep()
      else reply.drop()
      if (signal.aborted) return void log('cancelled')
      if (!(error instanceof CallError)) throw error
      log(error.code)
      if ('cause' in error) report(error.cause)
      this.#emit(failedResult(id, error))
    }
    return undefined
  }

  #markSent(id: string, isWrite: boolean): void {
    try {
      if (isWrite) this.#context.beforeWrite(id)
    } catch (cause) {
      throw new CallError('not_run', 'The call could not be recorded, so it did not run.', {
        cause,
      })
    }
    this.#context.signal.throwIfAborted()
    this.#open.set(id, true)
  }

  /** The scope tells later whether the view's requests are still about the same thing. */
  #showApp(content: AppContent): void {
    const { scope, emit } = this.#context
    const messageId = crypto.randomUUID()
    emit({
      type: 'ACTIVITY_SNAPSHOT',
      messageId,
      activityType: APP_ACTIVITY,
      content,
      metadata: { scope },
    })
  }

  #emit(result: ToolResultEvent): void {
    const { scope, emit } = this.#context
    this.#open.delete(result.toolCallId)
    const { metadata } = result
    emit(mayHaveRun(metadata) ? { ...result, metadata: { ...metadata, scope } } : result)
  }
}
