import { asRefusal, Refusal } from '../util/errors.ts'
import type { Config } from '../config/config.ts'

type Ids = { threadId?: string; runId?: string }
type Lifetime = Pick<ExecutionContext, 'waitUntil'>

/** Returns a function that reports an error in the background. */
export function reporter(config: Config, ctx: Lifetime, ids?: Ids): (error: unknown) => void {
  return (error) => ctx.waitUntil(reportError(error, config, ids))
}

/** Hands an error to the operator's `onError`. Never rejects. */
export async function reportError(
  error: unknown,
  { options, env }: Config,
  ids: Ids = {},
): Promise<void> {
  try {
    await options.onError?.(error, { env, ...ids })
  } catch {
    console.error(JSON.stringify({ event: 'on_error_threw', ...ids }))
  }
}

/** The reply to a request that failed. An unexpected error's message is withheld, as it may be private. */
export function problemResponse(error: unknown, config: Config, ctx: Lifetime): Response {
  const refusal = asRefusal(error)
  if (refusal && refusal.status < 500) return refusal.toResponse()
  const failure = refusal ?? new Refusal(500, 'internal_error', 'The request failed unexpectedly.')
  // A 5xx is logged, as it is the operator who has to act on it.
  const { code, message } = failure
  const thrown = !refusal && error instanceof Error ? error.name : undefined
  console.error(JSON.stringify({ event: 'request_failed', error: { code, message, thrown } }))
  reporter(config, ctx)(error)
  return failure.toResponse()
}
