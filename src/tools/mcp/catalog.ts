import type { Limits } from '../../config/limits.ts'
import type { ServerFault } from '../../protocol/codes.ts'
import { unlessAborted, within } from '../../util/async.ts'
import { recall, remember, type Knowledge } from './cache.ts'
import { Connection } from './connection.ts'
import { faultOf, timeOut } from './faults.ts'
import { listTools, type Listing } from './listing.ts'

/** The least time between two probes of a server that is down. */
const PROBE_GAP_MS = 1000
/** After a quiet spell a failure is old news, so a run gives the probe a moment to disprove it. */
const STALE_FAILURE = { afterMs: 15_000, waitMs: 500 }

export type Discovery = { listing: Listing } | { fault: ServerFault }

export interface DiscoveryContext {
  limits: Limits
  signal: AbortSignal
  waitUntil(work: Promise<unknown>): void
  report(error: unknown): void
}

/** A server's tools for one run: from this isolate's memory if that is fresh, else from the server. */
export async function discover(
  connection: Connection,
  context: DiscoveryContext,
  insist: boolean,
): Promise<Discovery> {
  const known = recall(connection.target.cacheKey)
  if (!known) return refresh(connection, context)
  if ('fault' in known)
    return insist ? refresh(connection, context) : whileDown(connection, known, context)
  const isFresh = Date.now() - known.listedAt < ttlMsOf(connection, known.listing)
  // Only a handshake can tell that a server without tools has gained some.
  if (isFresh || known.listing.dialect.hasTools) connection.dialect = known.listing.dialect
  return isFresh ? known : refresh(connection, context)
}

export function ttlMsOf({ target }: Connection, listing: Listing): number {
  return target.toolsTtlSeconds === undefined ? listing.ttlMs : target.toolsTtlSeconds * 1000
}

/** Asks the server, and remembers the answer or the failure. Rejects only when the signal aborts. */
export async function refresh(
  connection: Connection,
  context: DiscoveryContext,
): Promise<Discovery> {
  const { limits, signal } = context
  const assumed = connection.dialect
  const listing = listTools(connection, limits).catch((error: unknown) => {
    // The server may have moved to another protocol since it was last asked.
    if (!assumed || faultOf(error) !== 'invalid_response' || signal.aborted) throw error
    connection.renegotiate()
    return listTools(connection, limits)
  })

  let found: Knowledge
  try {
    const timed = within(limits.discoverySeconds * 1000, unlessAborted(listing, signal), timeOut)
    found = { listing: await timed, listedAt: Date.now() }
  } catch (error) {
    // A user who leaves says nothing about the server.
    signal.throwIfAborted()
    context.report(error)
    context.waitUntil(connection.close())
    found = { fault: faultOf(error), failedAt: Date.now(), probeAt: Date.now() + PROBE_GAP_MS }
  }
  remember(connection.target.cacheKey, found)
  return found
}

async function whileDown(
  connection: Connection,
  known: Extract<Knowledge, { fault: ServerFault }>,
  context: DiscoveryContext,
): Promise<Discovery> {
  const now = Date.now()
  if (now < known.probeAt) return known
  known.probeAt = now + context.limits.discoverySeconds * 1000

  // The probe has its own connection and signal, as it outlives the run.
  const line = new Connection(connection.target, context.limits)
  const probe = refresh(line, { ...context, signal: new AbortController().signal })
  context.waitUntil(probe.then(() => line.close()))
  if (now - known.failedAt < STALE_FAILURE.afterMs) return known
  const found = await within(STALE_FAILURE.waitMs, probe, () => known)
  if ('listing' in found) connection.dialect = found.listing.dialect
  return found
}
