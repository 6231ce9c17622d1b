import type { RunSettings } from '../config/config.ts'
import type { RunEvent } from '../protocol/events.ts'
import { Sessions, type SavedSession } from '../tools/sessions.ts'
import { createSources, endSavedSessions } from '../tools/sources.ts'
import { Toolbox } from '../tools/toolbox.ts'
import { Audit } from './audit.ts'
import { RunBudget } from './budget.ts'
import { CallRunner } from './calls.ts'
import type { Hooks } from './hooks.ts'
import type { AdmittedRun, RunHost } from './host.ts'
import type { PausedCall } from './pause.ts'
import type { CallerRequest, RunRequest } from './request.ts'
import type { RunSummary } from './summary.ts'

/** What is known of a request before its first call. */
export interface ToolJob extends Pick<AdmittedRun, 'pause' | 'resumed'> {
  request: CallerRequest & Partial<Pick<RunRequest, 'pageTools'>>
  settings: RunSettings
  /** The id of the user message that is being answered. */
  turnId: string
  /** The digest of the metadata. */
  scope: string
  /** If it is all a view's doing: its server. No other is asked for its tools. */
  app: string | undefined
}

/** What a host lends for calls. */
export type ToolHost = Omit<RunHost, 'pauses' | 'meter'>

export interface ToolContext {
  host: ToolHost
  controller: AbortController
  summary: RunSummary
  hooks: Hooks
  /** Must pass each event to `observe()`. */
  emit(event: RunEvent): void
  report(error: unknown): void
}

/** All that it takes to call tools. A run has one, and so has a view's request. */
export class ToolRuntime {
  readonly budget: RunBudget
  readonly sessions: Sessions
  readonly toolbox: Toolbox
  readonly audit: Audit
  readonly calls: CallRunner
  readonly #job: ToolJob
  readonly #context: ToolContext

  constructor(job: ToolJob, context: ToolContext) {
    const { request, settings, pause, resumed, turnId, scope, app } = (this.#job = job)
    const { host, controller, summary, hooks, emit, report } = (this.#context = context)
    const { metadata, user, userToken, traceparent, pageTools = [] } = request
    const { config, memory } = host
    const limits = config.limits()
    const shared = { limits, signal: controller.signal, summary, emit, report }
    const servers = settings.servers.filter(({ name }) => name === (app ?? name))

    this.budget = new RunBudget(limits, memory, (error) => controller.abort(error))
    this.sessions = new Sessions(host.sessions ?? pause?.sessions ?? [], metadata)
    const sources = createSources({ ...settings, servers }, pageTools, {
      ...shared,
      userToken,
      connections: host.connections,
      standby: host.standby,
      memory,
      sessions: this.sessions,
      turnId,
      waitUntil: (work) => host.waitUntil(work),
      onUnavailable: (server, reason) =>
        emit({ type: 'CUSTOM', name: 'server_unavailable', value: { server, reason } }),
    })
    const hook = config.options.requestMeta
    const meta = { metadata, user, traceparent, env: config.env, hook }
    this.toolbox = new Toolbox(sources, meta, limits.toolChars, hooks.resultFilter())
    summary.delivery = this.toolbox.delivery
    this.audit = new Audit(hooks, metadata)
    this.calls = new CallRunner(resumed, pause?.messageId ?? '', {
      ...shared,
      toolbox: this.toolbox,
      audit: this.audit,
      budget: this.budget,
      scope,
      beforeWrite: (toolCallId) => host.beforeWrite?.(toolCallId),
    })
  }

  observe(event: RunEvent): void {
    this.budget.observe(event)
    this.calls.observe(event)
    this.audit.observe(event)
  }

  /**
   * Gives the open calls their results, and lets go of the connections. Never throws.
   * @param paused What a pause holds on to.
   */
  finish(paused?: { calls: PausedCall[]; sessions?: SavedSession[] }): void {
    const { host, report } = this.#context
    const closing = this.toolbox.close()
    host.waitUntil(closing)
    try {
      this.calls.finish(paused?.calls)
      const over = this.sessions.finish(paused?.sessions)
      // Only after closing, which lets a stopped call's cancellation arrive first.
      host.waitUntil(closing.then(() => this.endSessions(over)))
    } catch (error) {
      report(error)
    }
  }

  endSessions(sessions: SavedSession[]): Promise<void> {
    const { request, settings } = this.#job
    const access = { userToken: request.userToken, connections: this.#context.host.connections }
    return endSavedSessions(sessions, settings.servers, access)
  }
}
