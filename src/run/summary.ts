import type { TokenUsage } from '@ag-ui/core'
import type { ModelError } from '../model/errors.ts'
import type { LastEvent, RunEvent, ToolOrigin } from '../protocol/events.ts'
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
  usage: TokenUsage | undefined
  /** The model that answered last. */
  model: string | undefined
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

  addUsage(step: TokenUsage): void {
    for (const key of COUNTS) {
      const count = step[key]
      if (count !== undefined)
        this.usage = { ...this.usage, [key]: (this.usage?.[key] ?? 0) + count }
    }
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
      unavailable: this.#unavailable,
    }
    console.log(JSON.stringify(line))
  }
}
