import type { Config } from '../config/config.ts'
import type { HookContext, RunReport, ToolCallReport } from '../config/hooks.ts'
import type { User } from '../config/user.ts'
import type { LastEvent, ToolOrigin } from '../protocol/events.ts'
import type { ResultFilter } from '../tools/result-filter.ts'
import { within } from '../util/async.ts'
import { parseExactJson } from '../util/exact-json.ts'
import { isRecord } from '../util/json.ts'
import { reportError } from './report.ts'
import type { RunSummary } from './summary.ts'

const NO_USAGE = { inputTokens: 0, outputTokens: 0, totalTokens: 0 }

type CallReport = Omit<ToolCallReport, keyof HookContext | 'call'> & {
  call: { id: string; arguments: string }
  origin: ToolOrigin
}

/** Calls the operator's hooks for one run. */
export class Hooks {
  readonly #config: Config
  readonly #run: { user?: User; threadId: string; runId: string }
  readonly #waitUntil: (work: Promise<unknown>) => void

  constructor(
    host: { config: Config; waitUntil(work: Promise<unknown>): void },
    { user, threadId, runId }: { user?: User; threadId: string; runId: string },
  ) {
    this.#config = host.config
    this.#run = { user, threadId, runId }
    this.#waitUntil = (work) => host.waitUntil(work)
  }

  /** A copy, so that a hook cannot change the user's pins. */
  context(): HookContext {
    const { user, threadId, runId } = this.#run
    return { user: structuredClone(user), threadId, runId, env: this.#config.env }
  }

  /** Calls an `on…` hook in the background. What it throws goes to `onError`. */
  notify<Details>(
    hook: ((context: HookContext & Details) => unknown) | undefined,
    details: () => Details,
  ): void {
    if (!hook) return
    const { threadId, runId } = this.#run
    // After the events that are ready have been sent, so that its own work delays none of them.
    const called = scheduler.wait(0).then(() => hook({ ...this.context(), ...details() }))
    this.#waitUntil(
      called.catch((error: unknown) => reportError(error, this.#config, { threadId, runId })),
    )
  }

  onToolCall({ call, origin: { server, tool }, metadata, ...rest }: CallReport): void {
    this.notify(this.#config.options.onToolCall, () => {
      const args = parseExactJson(call.arguments)
      const info = { id: call.id, server, tool, args: isRecord(args) ? args : {} }
      return { call: info, metadata: structuredClone(metadata), ...rest }
    })
  }

  /** @param summary Absent for a run whose Durable Object restarted. */
  onRunEnd(last: LastEvent, summary?: RunSummary): void {
    const ending: Pick<RunReport, 'outcome' | 'error'> =
      last.type === 'RUN_ERROR'
        ? { outcome: 'error', error: last.code }
        : { outcome: last.outcome.type }
    this.notify(this.#config.options.onRunEnd, () => ({
      model: summary?.model,
      usage: { ...NO_USAGE, ...summary?.billed },
      ...ending,
    }))
  }

  /** The `toolResult` hook, if there is one. It gets as long as a silent tool does. */
  resultFilter(): ResultFilter | undefined {
    const { toolResult } = this.#config.options
    if (!toolResult) return undefined
    const ms = this.#config.limits().toolIdleSeconds * 1000
    return (call, result) =>
      within(
        ms,
        Promise.try(() => toolResult({ ...this.context(), call, result })),
        () => {
          throw new Error('The toolResult hook did not return within toolIdleSeconds.')
        },
      )
  }
}
