import { within } from '../../util/async.ts'
import { ReplyMemory } from '../memory.ts'
import { cache, type CacheEntry, type Failure } from './cache.ts'
import { Connection } from './connection.ts'
import type { DiscoveryContext } from './context.ts'
import { AuthorizationRequired, faultOf, McpError, wantsOAuth } from './errors.ts'
import { areSameTools, listTools, type Listing } from './listing.ts'
import type { Target } from './target.ts'

/** The least time between two probes of a server that is down. */
const PROBE_GAP_MS = 1000
/** A failure that took less than this was quick. It is also how long a run may wait for its probe. */
const QUICK_MS = 500
/** A failure this old may well be over, however slow it was. */
const OLD_FAILURE_MS = 15_000
/**
 * A wrong guess wastes a model request. So once a list has changed twice in a row, it is not guessed
 * at until it has stayed the same this many times.
 */
const CHURN_OF_A_CHANGE = 10

export interface DiscoverOptions {
  /** Ask a server that is marked as down, and wait for it. */
  force: boolean
  /** Gets an expired entry just before the server is asked, if the answer is likely to be the same. */
  onStale?(entry: CacheEntry): void
}

/**
 * What a run gets to know of a server: from this isolate's cache if that is fresh, and else from
 * the server. If it has a `failure`, its `listing` is the last good one, and is unconfirmed.
 */
export async function discover(
  connection: Connection,
  context: DiscoveryContext,
  { force, onStale }: DiscoverOptions,
): Promise<CacheEntry> {
  const { target } = connection
  const entry = cache.get(target.cacheKey)
  if (entry?.failure && !force && !isWorthConfirming(entry)) {
    const probed = await probe(target, entry.failure, context)
    if (probed && !probed.failure) connection.protocol = probed.protocol
    return probed ?? entry
  }
  if (entry && isFresh(target, entry)) {
    connection.protocol = entry.protocol
    return entry
  }
  if (entry && canSkipHandshake(entry)) connection.protocol = entry.protocol
  if (!entry || !onStale || !isGoodGuess(entry)) return refresh(connection, context)
  onStale(entry)
  return context.queue.besideModel(() => refresh(connection, context))
}

export function ttlMsOf({ toolsTtlSeconds }: Target, listing: Listing): number {
  return toolsTtlSeconds === undefined ? listing.ttlMs : toolsTtlSeconds * 1000
}

/** Asks the server, and caches its answer or its failure. Rejects only when the signal aborts. */
export async function refresh(
  connection: Connection,
  context: DiscoveryContext,
): Promise<CacheEntry> {
  const { cacheKey } = connection.target
  const leaveQueue = await context.queue.enter(context.signal)
  const before = cache.peek(cacheKey)
  connection.previous = before?.protocol
  const startedAt = Date.now()
  let entry: CacheEntry
  try {
    const listing = await listInTime(connection, context)
    entry = { ...afterListing(before, listing), protocol: connection.protocol }
  } catch (error) {
    // A user who leaves says nothing about the server.
    context.signal.throwIfAborted()
    if (!(error instanceof AuthorizationRequired)) context.report(error)
    // A call to this server now begins with a handshake, so none is sent to one that is down.
    connection.reset()
    const latest = cache.peek(cacheKey)
    entry = afterFailure(latest, error, startedAt)
    // Another run has listed in the meantime, and its word stands for those that follow.
    if (entry.listing && latest !== before && !latest?.failure) return entry
  } finally {
    leaveQueue()
  }
  cache.set(cacheKey, entry)
  return entry
}

function isFresh(target: Target, entry: CacheEntry): boolean {
  const { listing, listedAt = 0, protocol, inDoubt, failure } = entry
  if (!listing || inDoubt || failure) return false
  // A server that is only taken for legacy, because a probe failed, is asked again soon.
  if (protocol?.failedChecks && isRecheckDue(entry)) return false
  return Date.now() - listedAt < ttlMsOf(target, listing)
}

function isGoodGuess({ listing, failure, inDoubt, churn = 0 }: CacheEntry): boolean {
  return Boolean(listing) && !failure && !inDoubt && churn <= CHURN_OF_A_CHANGE
}

/** Only a handshake can tell that a server has gained tools, or the modern revision. */
function canSkipHandshake(entry: CacheEntry): boolean {
  return Boolean(entry.protocol?.hasTools) && !entry.inDoubt && !isRecheckDue(entry)
}

/** An unconfirmed list makes users approve reads, which is worse than waiting for a quick server. */
function isWorthConfirming({ listing, failure }: CacheEntry): boolean {
  return Boolean(listing && failure && failure.tookMs < QUICK_MS && failure.retryAt <= Date.now())
}

function isRecheckDue({ protocol }: CacheEntry): boolean {
  return (protocol?.recheckAt ?? Infinity) <= Date.now()
}

function afterListing(before: CacheEntry | undefined, listing: Listing): CacheEntry {
  const listedAt = Date.now()
  if (!before?.listing) return { listing, listedAt }
  const {
    churn = 0,
    listing: { tools },
  } = before
  if (!areSameTools(tools, listing.tools))
    return { listing, listedAt, churn: Math.min(churn, CHURN_OF_A_CHANGE) + CHURN_OF_A_CHANGE }
  // The old list stays. Some servers shuffle theirs, and a new order would end the prompt's cache.
  return { listing: { ...listing, tools }, listedAt, churn: Math.max(0, churn - 1) }
}

function afterFailure(
  entry: CacheEntry | undefined,
  error: unknown,
  startedAt: number,
): CacheEntry {
  const now = Date.now()
  const fault = faultOf(error)
  const wasWorking = entry?.listing && !entry.failure
  const retryAt = wasWorking ? now : now + PROBE_GAP_MS
  const failure = { fault, failedAt: now, tookMs: now - startedAt, retryAt }
  // A caller who has lost access must not go on seeing the tools.
  return fault === 'unauthorized'
    ? { failure: { ...failure, wantsOAuth: wantsOAuth(error) } }
    : { ...entry, failure }
}

async function listInTime(connection: Connection, context: DiscoveryContext): Promise<Listing> {
  const { limits } = context
  const timeout = limits.discoverySeconds * 1000
  const deadline = new AbortController()
  const timer = setTimeout(() => deadline.abort(new McpError('timeout')), timeout)
  const signal = AbortSignal.any([context.signal, deadline.signal])
  const memory = new ReplyMemory(context.memory)
  const onRead = (bytes: number) => {
    if (!memory.add(bytes)) throw new McpError('too_large')
  }
  const list = () => listTools(connection, limits, { signal, timeout, onRead })

  const wasAssumed = Boolean(connection.protocol)
  try {
    return await list().catch((error: unknown) => {
      // The server may have moved to another revision since it was last asked.
      if (!wasAssumed || faultOf(error) !== 'invalid_response' || signal.aborted) throw error
      connection.reset()
      return list()
    })
  } finally {
    clearTimeout(timer)
    memory.drop()
  }
}

/** Asks a server that is down again, in the background. Resolves to the answer if it comes soon. */
async function probe(
  target: Target,
  failure: Failure,
  context: DiscoveryContext,
): Promise<CacheEntry | undefined> {
  const now = Date.now()
  if (now < failure.retryAt) return undefined
  failure.retryAt = now + context.limits.discoverySeconds * 1000

  // It has its own connection and signal, as it may outlive the run.
  const connection = new Connection(target, context.limits)
  const { signal } = new AbortController()
  const probing = context.queue.inBackground(() => refresh(connection, { ...context, signal }))
  context.waitUntil(probing.then(() => connection.close()))
  const isWorthWaiting = failure.tookMs < QUICK_MS || now - failure.failedAt > OLD_FAILURE_MS
  return isWorthWaiting ? within(QUICK_MS, probing, () => undefined) : undefined
}
