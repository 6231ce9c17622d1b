import { ignore } from '../../util/async.ts'
import type { Session } from './client.ts'
import { Connection } from './connection.ts'
import type { DiscoveryContext } from './context.ts'
import { discover } from './discovery.ts'
import { deleteSession } from './http.ts'
import type { Target } from './target.ts'

/** How long a session waits for a run. Its timer keeps the Durable Object awake, which is billed. */
const HOLD_MS = 65_000
/** Each new token of a caller may bring a set of its own. Past this, the oldest are ended. */
const MAX_SESSIONS = 50

/**
 * What was made ready for a thread's next run: tool lists that are on their way, and open sessions.
 * Such a session has served no call, so it suits any metadata. All is by `Target.cacheKey`.
 */
export class Standby {
  readonly #warming = new Map<string, Promise<void>>()
  readonly #sessions = new Map<string, { target: Target; session: Session }>()
  readonly #waitUntil: (work: Promise<unknown>) => void
  #timer: number | null = null

  constructor(waitUntil: (work: Promise<unknown>) => void) {
    this.#waitUntil = waitUntil
  }

  /** Brings a server's tool list up to date and, if asked to, opens a session. Never rejects. */
  warm(target: Target, context: DiscoveryContext, wantsSession: boolean): Promise<void> {
    const key = target.cacheKey
    const warming =
      this.#warming.get(key) ??
      this.#prepare(target, context, wantsSession)
        .catch(ignore)
        .finally(() => this.#warming.delete(key))
    this.#warming.set(key, warming)
    return warming
  }

  /** Present while this server is being warmed. */
  warming(target: Target): Promise<void> | undefined {
    return this.#warming.get(target.cacheKey)
  }

  /** Hands over this server's session, if there is one. The taker must end it. */
  take({ cacheKey }: Target): Session | undefined {
    const held = this.#sessions.get(cacheKey)
    this.#sessions.delete(cacheKey)
    if (this.#sessions.size === 0) clearTimeout(this.#timer)
    return held?.session
  }

  /** Ends the sessions that no run has taken, or all but the newest few. */
  endSessions(keep = 0): void {
    for (const { target, session } of this.#sessions.values()) {
      if (this.#sessions.size <= keep) return
      this.take(target)
      this.#waitUntil(deleteSession(target, session))
    }
  }

  async #prepare(target: Target, context: DiscoveryContext, wantsSession: boolean): Promise<void> {
    const connection = new Connection(target, context.limits, {
      takeSession: () => this.take(target),
    })
    try {
      const { protocol, failure } = await discover(connection, context, { force: false })
      if (!wantsSession || failure || !protocol?.hasSessions) return
      const leaveQueue = await context.queue.enter(context.signal)
      const session = await connection.open().finally(leaveQueue)
      if (!session.id || this.#sessions.has(target.cacheKey)) return
      connection.keep(session)
      this.#hold(target, session)
    } finally {
      this.#waitUntil(connection.close())
    }
  }

  #hold(target: Target, session: Session): void {
    this.#sessions.set(target.cacheKey, { target, session })
    this.endSessions(MAX_SESSIONS)
    clearTimeout(this.#timer)
    this.#timer = setTimeout(() => this.endSessions(), HOLD_MS)
  }
}
