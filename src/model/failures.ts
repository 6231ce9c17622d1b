import type { RunErrorCode } from '../protocol/codes.ts'
import { RunError } from '../util/errors.ts'

const RETRIES = 2
const FIRST_BACKOFF_MS = 400
/** A user would rather hear of the failure than wait longer. */
const MAX_WAIT_MS = 30_000

/** A failure that another attempt may not meet. */
export class PassingError extends RunError {
  readonly retryAfterMs: number | undefined

  constructor(code: RunErrorCode, message: string, cause: unknown, retryAfterMs?: number) {
    super(code, message, { cause })
    this.retryAfterMs = retryAfterMs
  }
}

/** How long to wait before the next attempt, if there is to be one. */
export function retryDelayMs(error: unknown, retriesMade: number): number | undefined {
  if (!(error instanceof PassingError) || retriesMade === RETRIES) return undefined
  const wait = error.retryAfterMs ?? FIRST_BACKOFF_MS * 2 ** retriesMade * (1 + Math.random() / 2)
  return wait > MAX_WAIT_MS ? undefined : wait
}

export function tooLarge(): RunError {
  return new RunError('output_too_large', "The model's answer is larger than the bodyBytes limit.")
}

export function garbage(): RunError {
  return new RunError('model_error', 'The model sent something that is not a chat completion.')
}
