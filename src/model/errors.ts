import type { RunErrorCode } from '../protocol/codes.ts'
import { RunError } from '../util/errors.ts'

const MAX_CALLS = 128

/** How a provider names an error. Unlike its message, these are safe to log. */
export interface ProviderFault {
  status?: number
  type?: string
  code?: string
  param?: string
}

interface ModelErrorOptions {
  /** The provider's words, which only `onError` gets. */
  cause?: unknown
  /** `outage`: the provider is down or busy. `bad-answer`: the model itself got it wrong. */
  retry?: 'outage' | 'bad-answer'
  retryAfterMs?: number
  provider?: ProviderFault
}

/** A model request that failed. */
export class ModelError extends RunError {
  /** Why another try may succeed, if it may. */
  readonly retry: ModelErrorOptions['retry']
  readonly retryAfterMs: number | undefined
  readonly provider: ProviderFault | undefined

  constructor(code: RunErrorCode, message: string, options: ModelErrorOptions = {}) {
    super(code, message, { cause: options.cause })
    this.retry = options.retry
    this.retryAfterMs = options.retryAfterMs
    this.provider = options.provider
  }
}

export function unreachable(cause: unknown): ModelError {
  const message = 'The model could not be reached.'
  return new ModelError('model_unavailable', message, { cause, retry: 'outage' })
}

export function tooLarge(): ModelError {
  const message = "The model's answer is larger than the bodyBytes limit."
  return new ModelError('output_too_large', message)
}

export function malformed(cause?: unknown): ModelError {
  const message = "The model sent something that does not fit its API's format."
  return new ModelError('model_error', message, { cause })
}

export function badAnswer(options?: ModelErrorOptions): ModelError {
  const message = 'The model failed to finish its answer.'
  return new ModelError('model_error', message, { ...options, retry: 'bad-answer' })
}

export function checkCallCount(count: number): void {
  if (count <= MAX_CALLS) return
  throw new ModelError('output_too_large', `The model made more than ${MAX_CALLS} calls at once.`)
}

/** Providers each have their own finish reasons, and compatible endpoints pass them on. */
export function finishError(reason: string): ModelError | undefined {
  const options = { cause: reason }
  if (/length|max_(output_)?tokens|context_window/i.test(reason)) {
    return new ModelError('model_length', "The answer reached the model's token limit.", options)
  }
  if (/content.filter|safety|recitation|blocklist|prohibited|spii|refusal/i.test(reason)) {
    const message = "The provider's content filter stopped the answer."
    return new ModelError('model_content_filter', message, options)
  }
  const failed = /error|abort|interrupt|fail|incomplete|insufficient|repetition|malformed|filter/i
  return failed.test(reason) ? badAnswer(options) : undefined
}

/** Throws unless an answer that ended for this reason, or for none, is whole. */
export function checkFinish(reason: string | undefined): void {
  if (!reason) {
    throw new ModelError('model_stream_cut', "The model's answer broke off.", { retry: 'outage' })
  }
  const error = finishError(reason)
  if (error) throw error
}
