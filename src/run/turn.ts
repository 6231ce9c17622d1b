import type { RunFinishedOutcome } from '@ag-ui/core'
import type { Chat } from '../model/history/recent.ts'
import type { RunEvent } from '../protocol/events.ts'
import { closePause } from '../protocol/open-calls.ts'
import { scopeOf, scopesDiffer } from '../tools/scope.ts'
import type { SavedSession } from '../tools/sessions.ts'
import { bindInterrupts } from '../util/interrupt-binding.ts'
import { makeAppCall, resumeAppCall } from './app-calls.ts'
import type { Waiting } from './calls.ts'
import { Conversation } from './conversation.ts'
import type { AdmittedRun, RunHost } from './host.ts'
import { runLoop } from './loop.ts'
import { callsOf, createPause, interruptsOf, type PausedCall } from './pause.ts'
import { takeAbandoned } from './resume.ts'
import { ScopeNotes } from './scope-notes.ts'
import { ToolRuntime, type ToolContext } from './tool-runtime.ts'

export interface TurnContext extends Omit<ToolContext, 'emit'> {
  host: RunHost
  chat: Chat
  deliver(event: RunEvent): void
}

/** All that a run does between its first event and its last. */
export async function runTurn(run: AdmittedRun, context: TurnContext): Promise<RunFinishedOutcome> {
  const history = new ScopeNotes(context.chat.newestFirst, context.host.config.limits())
  const latestScope = history.latestScope()
  const scope = await scopeOf(run.request.metadata, latestScope)
  // An approved call belongs to the turn that paused, even if a new message comes with the answer.
  const pausedTurnId = run.resumed.some(({ approved }) => approved) && run.pause?.turnId
  const latestTurnId = history.latestUserMessageId() ?? ''
  // A view's call is answered to the view. The model is asked only if a new message came with it.
  const pausedApp = run.pause?.turnId === latestTurnId ? run.resumed[0]?.call.app : undefined
  const turn = new Turn(run, context, {
    id: pausedTurnId || latestTurnId,
    app: run.appCall?.app ?? pausedApp,
    scope,
    isNewScope: latestScope !== undefined && scopesDiffer(scope, latestScope),
    chat: { ...context.chat, newestFirst: history.annotated(scope) },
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
  /** If the run only makes a view's call: the view's server. */
  app: string | undefined
  chat: Chat
}

/** Puts the parts of a run together, passes its events to each, and takes them down again. */
class Turn {
  readonly #run: AdmittedRun
  readonly #context: TurnContext
  readonly #position: Position
  readonly #tools: ToolRuntime
  readonly #conversation: Conversation
  /** What the run's pause holds on to, once it is stored. */
  #paused: { calls: PausedCall[]; sessions: SavedSession[] } | undefined
  #finished = false

  constructor(run: AdmittedRun, context: TurnContext, position: Position) {
    const { request, settings } = (this.#run = run)
    const { host, controller, summary, report } = (this.#context = context)
    const { id: turnId, scope, app, chat } = (this.#position = position)
    const { threadId, traceparent, pageContext } = request
    const emit = (event: RunEvent) => this.#emit(event)

    this.#tools = new ToolRuntime({ ...run, turnId, scope, app }, { ...context, emit })
    this.#conversation = new Conversation(chat, {
      limits: host.config.limits(),
      signal: controller.signal,
      summary,
      emit,
      report,
      settings,
      threadId,
      traceparent,
      pageContext,
      meter: host.meter,
    })
  }

  async perform(): Promise<RunFinishedOutcome> {
    const { resumed, pause } = this.#run
    for (const { call } of resumed) this.#conversation.restore(call)
    for (const paused of pause ? callsOf(pause) : []) {
      this.#tools.audit.adopt(
        paused,
        resumed.find(({ call }) => call.id === paused.call.id),
      )
    }
    if (resumed.length === 0) await this.#closeAbandonedPauses()

    const { forUser, forPage } = await this.#work()
    if (forUser.length > 0) return this.#pause(forUser)
    if (forPage.length === 0) return { type: 'success' }
    return { type: 'success', pendingToolCallIds: forPage.map(({ id }) => id) }
  }

  /** Gives the open calls their results, and lets go of all that the run holds. */
  finish(): void {
    this.#tools.finish(this.#paused)
    this.#finished = true
  }

  #work(): Promise<Waiting> {
    const { resumed, appCall } = this.#run
    const { host, summary } = this.#context
    const { toolbox, calls } = this.#tools
    if (appCall) return makeAppCall(appCall, this.#tools, (event) => this.#emit(event))
    if (this.#position.app !== undefined) return resumeAppCall(resumed, this.#tools)
    const limits = host.config.limits()
    const conversation = this.#conversation
    return runLoop(resumed, { ...host, limits, conversation, toolbox, calls, summary })
  }

  #emit(event: RunEvent): void {
    if (this.#finished) return
    const { scope, isNewScope } = this.#position
    // A turn may have no results to show its scope, and its note must stay all the same.
    if (isNewScope && event.type === 'TEXT_MESSAGE_START') event = { ...event, metadata: { scope } }
    this.#tools.observe(event)
    this.#conversation.record(event)
    this.#context.summary.observe(event)
    this.#context.deliver(event)
  }

  async #pause(calls: PausedCall[]): Promise<RunFinishedOutcome> {
    const { host } = this.#context
    const pause = await createPause(calls, this.#run.request.metadata)
    const sessions = await this.#tools.sessions.holdUntil(pause.expiresAt)
    await host.pauses.save({
      ...pause,
      messageId: this.#tools.calls.stepId || undefined,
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
      for (const paused of callsOf(pause)) this.#tools.audit.adopt(paused)
      for (const result of closePause(interruptsOf(pause))) this.#emit(result)
      host.waitUntil(this.#tools.endSessions(pause.sessions ?? []))
    }
  }
}
