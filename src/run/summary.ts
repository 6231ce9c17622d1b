import type { TokenUsage } from '@ag-ui/core'
import type { ModelError } from '../model/errors.ts'
import type { RequestUsage } from '../model/model.ts'
import type { LastEvent, RunEvent, ToolOrigin } from '../protocol/events.ts'
import type { Toolbox } from '../tools/toolbox.ts'
import type { RunRequest } from './request.ts'

const COUNTS = [
  'inputTokens',
  'outputTokens',
  'totalTokens',
  'reasoningTokens',
  'cachedInputTokens',
  'cacheWriteInputTokens',
] as const
const MAX_MODEL_ERRORS = 20

/** Counts what a run did, for its log line. It takes no message text, metadata or credential. */
export class RunSummary {
  steps = 0
  /** What the provider reported. */
  usage: TokenUsage | undefined
  /** The same, with estimates for what it did not report. */
  billed: RequestUsage['billed'] | undefined
  /** The model that answered last. */
  model: string | undefined
  delivery: Toolbox['delivery'] | undefined
  readonly #modelErrors: object[] = []
  readonly #startedAt = Date.now()
  #firstTokenMs: number | undefined
  readonly #tools: object[] = []
  readonly #unavailable: object[] = []

  observe(event: RunEvent): void {
    if ('delta' in event) this.#firstTokenMs ??= Date.now() - this.#startedAt
    if (event.type === 'CUSTOM' && event.name === 'server_unavailable')
      this.#unavailable.push(event.value)
  }

  addUsage({ reported, billed }: RequestUsage): void {
    if (reported) this.usage = sum(this.usage, reported)
    this.billed = sum(this.billed, billed)
    if (billed.estimated) this.billed.estimated = true
  }

  addModelError(model: string, { code, provider }: ModelError): void {
    if (this.#modelErrors.length < MAX_MODEL_ERRORS)
      this.#modelErrors.push({ model, code, provider })
  }

  addCall({ server, tool }: ToolOrigin, ms: number, error: string | undefined): void {
    this.#tools.push({ server, tool, ms, error })
  }

  log({ threadId, runId, traceparent }: RunRequest, last: LastEvent): void {
    const failed = last.type === 'RUN_ERROR'
    const line = {
      event: 'run',
      threadId,
      runId,
      traceId: traceparent?.split('-')[1],
      outcome: failed ? 'error' : last.outcome.type,
      error: failed ? { code: last.code, message: last.message } : undefined,
      model: this.model,
      modelErrors: this.#modelErrors.length > 0 ? this.#modelErrors : undefined,
      ms: Date.now() - this.#startedAt,
      firstTokenMs: this.#firstTokenMs,
      steps: this.steps,
      usage: this.usage,
      tools: this.#tools,
      metadataFields: Object.fromEntries(this.delivery?.fields ?? []),
      withheld: this.delivery?.withheld,
      unavailable: this.#unavailable,
    }
    console.log(JSON.stringify(line))
  }
}

function sum<Usage extends TokenUsage>(total: Usage | undefined, more: TokenUsage): Usage {
  const counts = COUNTS.flatMap((key) =>
    more[key] === undefined ? [] : [[key, (total?.[key] ?? 0) + more[key]]],
  )
  return { ...total, ...Object.fromEntries(counts) }
}
