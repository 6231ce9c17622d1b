import type { RunFinishedOutcome } from '@ag-ui/core'
import type { Message, RunEvent } from '../protocol/events.ts'
import { closePause } from '../protocol/open-calls.ts'
import { scopeOf, scopesDiffer } from '../tools/scope.ts'
import { Sessions, type SavedSession } from '../tools/sessions.ts'
import { createSources, endSavedSessions } from '../tools/sources.ts'
import { Toolbox } from '../tools/toolbox.ts'
import { bindInterrupts } from '../util/interrupt-binding.ts'
import { Audit } from './audit.ts'
import { RunBudget } from './budget.ts'
import { CallRunner } from './calls.ts'
import { Conversation } from './conversation.ts'
import type { Hooks } from './hooks.ts'
import type { AdmittedRun, RunHost } from './host.ts'
import { runLoop } from './loop.ts'
import { callsOf, createPause, interruptsOf, type PausedCall } from './pause.ts'
import { takeAbandoned } from './resume.ts'
import { ScopeNotes } from './scope-notes.ts'
import type { RunSummary } from './summary.ts'

export interface TurnContext {
  host: RunHost
  newestFirst: Iterable<Message>
  controller: AbortController
  summary: RunSummary
  hooks: Hooks
  deliver(event: RunEvent): void
  report(error: unknown): void
}

/** All that a run does between its first event and its last. */
export async function runTurn(run: AdmittedRun, context: TurnContext): Promise<RunFinishedOutcome> {
  const history = new ScopeNotes(context.newestFirst, context.host.config.limits())
  const latestScope = history.latestScope()
  const scope = await scopeOf(run.request.metadata, latestScope)
  // An approved call belongs to the turn that paused, even if a new message comes with the answer.
  const pausedTurnId = run.resumed.some(({ approved }) => approved) && run.pause?.turnId
  const turn = new Turn(run, context, {
    id: pausedTurnId || (history.latestUserMessageId() ?? ''),
    scope,
    isNewScope: latestScope !== undefined && scopesDiffer(scope, latestScope),
    newestFirst: history.annotated(scope),
  })
  try {
    return await turn.perform()
  } finally {
    turn.finish()
  }
}

/** Where a run stands in its chat. */
interface Position {
  /** The id of the user message that is being answered. */
  id: string
  /** The digest of the run's metadata. */
  scope: string
  isNewScope: boolean
  newestFirst: Iterable<Message>
}

/** Puts the parts of a run together, passes its events to each, and takes them down again. */
class Turn {
  readonly #run: AdmittedRun
  readonly #context: TurnContext
  readonly #position: Position
  readonly #budget: RunBudget
  readonly #sessions: Sessions
  readonly #toolbox: Toolbox
  readonly #audit: Audit
  readonly #calls: CallRunner
  readonly #conversation: Conversation
  /** What the run's pause holds on to, once it is stored. */
  #paused: { calls: PausedCall[]; sessions: SavedSession[] } | undefined
  #finished = false

  constructor(run: AdmittedRun, context: TurnContext, position: Position) {
    const { request, settings, pause, resumed } = (this.#run = run)
    const { host, controller, summary, hooks, report } = (this.#context = context)
    const { id: turnId, scope, newestFirst } = (this.#position = position)
    const { threadId, metadata, user, userToken, traceparent, pageContext } = request
    const { config, memory } = host
    const limits = config.limits()
    const emit = (event: RunEvent) => this.#emit(event)
    const shared = { limits, signal: controller.signal, summary, emit, report }

    const budget = new RunBudget(limits, memory, (error) => controller.abort(error))
    const sessions = new Sessions(host.sessions ?? pause?.sessions ?? [], metadata)
    const sources = createSources(settings, request.pageTools, {
      ...shared,
      userToken,
      connections: host.connections,
      memory,
      sessions,
      turnId,
      waitUntil: (work) => host.waitUntil(work),
      onUnavailable: (server, reason) =>
        emit({ type: 'CUSTOM', name: 'server_unavailable', value: { server, reason } }),
    })
    const hook = config.options.requestMeta
    const meta = { metadata, user, traceparent, env: config.env, hook }
    const toolbox = new Toolbox(sources, meta, hooks.resultFilter())
    summary.delivery = toolbox.delivery
    this.#audit = new Audit(hooks, metadata)
    this.#calls = new CallRunner(resumed, pause?.messageId ?? '', {
      ...shared,
      toolbox,
      audit: this.#audit,
      budget,
      scope,
      beforeWrite: (toolCallId) => host.beforeWrite?.(toolCallId),
    })
    this.#conversation = new Conversation(newestFirst, {
      ...shared,
      settings,
      threadId,
      traceparent,
      pageContext,
      meter: host.meter,
    })
    this.#budget = budget
    this.#sessions = sessions
    this.#toolbox = toolbox
  }

  async perform(): Promise<RunFinishedOutcome> {
    const { resumed, pause } = this.#run
    const { host, summary } = this.#context
    for (const { call } of resumed) this.#conversation.restore(call)
    for (const paused of pause ? callsOf(pause) : []) {
      this.#audit.adopt(
        paused,
        resumed.find(({ call }) => call.id === paused.call.id),
      )
    }
    if (resumed.length === 0) await this.#closeAbandonedPauses()

    const { forUser, forPage } = await runLoop(resumed, {
      limits: host.config.limits(),
      conversation: this.#conversation,
      toolbox: this.#toolbox,
      calls: this.#calls,
      meter: host.meter,
      summary,
    })
    if (forUser.length > 0) return this.#pause(forUser)
    if (forPage.length === 0) return { type: 'success' }
    return { type: 'success', pendingToolCallIds: forPage.map(({ id }) => id) }
  }

  /** Gives the open calls their results, and lets go of all that the run holds. */
  finish(): void {
    const { host, report } = this.#context
    const closing = this.#toolbox.close()
    host.waitUntil(closing)
    try {
      this.#calls.finish(this.#paused?.calls)
      const over = this.#sessions.finish(this.#paused?.sessions)
      // Only after closing, which lets a stopped call's cancellation arrive first.
      host.waitUntil(closing.then(() => this.#endSessions(over)))
    } catch (error) {
      report(error)
    } finally {
      this.#finished = true
    }
  }

  #emit(event: RunEvent): void {
    if (this.#finished) return
    const { scope, isNewScope } = this.#position
    // A turn may have no results to show its scope, and its note must stay all the same.
    if (isNewScope && event.type === 'TEXT_MESSAGE_START') event = { ...event, metadata: { scope } }
    this.#budget.observe(event)
    this.#calls.observe(event)
    this.#audit.observe(event)
    this.#conversation.record(event)
    this.#context.summary.observe(event)
    this.#context.deliver(event)
  }

  async #pause(calls: PausedCall[]): Promise<RunFinishedOutcome> {
    const { host } = this.#context
    const pause = await createPause(calls, this.#run.request.metadata)
    const sessions = await this.#sessions.holdUntil(pause.expiresAt)
    await host.pauses.save({
      ...pause,
      messageId: this.#calls.stepId || undefined,
      turnId: this.#position.id,
      sessions: host.sessions ? undefined : sessions,
    })
    this.#paused = { calls, sessions }
    const waiting = calls.map(({ call }) => call)
    const interrupts = bindInterrupts(interruptsOf(pause), waiting, this.#run.request.runId)
    return { type: 'interrupt', interrupts }
  }

  /** A request that goes on without answering a pause cancels it. The model is told so. */
  async #closeAbandonedPauses(): Promise<void> {
    const { host, report } = this.#context
    const pauses = await takeAbandoned(this.#run.request.messages, host.pauses).catch(report)
    for (const pause of pauses ?? []) {
      for (const paused of callsOf(pause)) this.#audit.adopt(paused)
      for (const result of closePause(interruptsOf(pause))) this.#emit(result)
      host.waitUntil(this.#endSessions(pause.sessions ?? []))
    }
  }

  #endSessions(sessions: SavedSession[]): Promise<void> {
    const { request, settings } = this.#run
    const access = { userToken: request.userToken, connections: this.#context.host.connections }
    return endSavedSessions(sessions, settings.servers, access)
  }
}
