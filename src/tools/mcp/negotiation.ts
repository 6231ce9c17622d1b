import { discoverServer, initialize } from './client.ts'
import type { ClientOptions, ServerProtocol, Session } from './client.ts'
import { faultOf, httpStatusOf, isBadRequest, TokenError } from './errors.ts'

const RETRY_MS = 100
/** When a legacy server is next asked for the modern revision. Sooner if it gave no clear no. */
const RECHECK_MS = { first: 1000, longest: 10 * 60 * 1000 }

export interface Negotiation {
  /** Options for one handshake, each time with a session of its own. */
  newAttempt(): ClientOptions
  signal: AbortSignal
  /** What the last negotiation with this server found. */
  previous: ServerProtocol | undefined
}

/**
 * Finds out which revision a server speaks, and opens a session. The SDK's own fallback will not
 * do: it declares the same capabilities in both revisions, and gives up on a 403 or a 5xx.
 */
export async function negotiate(negotiation: Negotiation): Promise<Session> {
  const { signal, previous } = negotiation
  const failedChecks = previous?.failedChecks ?? 0
  try {
    return await open(discoverServer, negotiation).catch(async (error: unknown) => {
      if (failedChecks > 0 || !isInconclusive(error)) throw error
      await scheduler.wait(RETRY_MS, { signal })
      return open(discoverServer, negotiation)
    })
  } catch (error) {
    signal.throwIfAborted()
    const lacksAccess = httpStatusOf(error) === 401 || error instanceof TokenError
    if (lacksAccess || faultOf(error) === 'too_large') throw error
    const unsure = isInconclusive(error)
    const session = await openLegacy(negotiation).catch((legacyError: unknown) => {
      // A modern server in trouble refuses this handshake too. The trouble is the cause.
      throw unsure && isBadRequest(legacyError) ? error : legacyError
    })
    const waitMs = unsure ? (2 ** failedChecks - 1) * RECHECK_MS.first : Infinity
    session.protocol.recheckAt = Date.now() + Math.min(waitMs, RECHECK_MS.longest)
    session.protocol.failedChecks = unsure ? failedChecks + 1 : 0
    return session
  }
}

export function openLegacy(negotiation: Negotiation): Promise<Session> {
  return open(initialize, negotiation)
}

async function open(
  handshake: typeof initialize,
  { newAttempt, signal }: Negotiation,
): Promise<Session> {
  const options = newAttempt()
  return Object.assign(options.session, { protocol: await handshake(options, signal) })
}

/** Whether a failure says nothing of the server's revision: it is busy, broken or behind a filter. */
function isInconclusive(error: unknown): boolean {
  if (error instanceof TokenError) return false
  const status = httpStatusOf(error) ?? 0
  return status >= 500 || [403, 408, 429].includes(status) || faultOf(error) === 'unreachable'
}
