import type { Request, RequestOptions } from '@modelcontextprotocol/client'
import type * as z from 'zod'
import type { Limits } from '../../config/limits.ts'
import { ignore, unlessAborted, within } from '../../util/async.ts'
import { anyResult, sendRequest, type ServerProtocol, type Session } from './client.ts'
import { faultOf, httpStatusOf, isBadRequest, McpError, provesNotRun } from './errors.ts'
import { deleteSession, type SessionHeaders } from './http.ts'
import { negotiate, openLegacy, type Negotiation } from './negotiation.ts'
import type { Target } from './target.ts'
import type { TransportOptions } from './transport.ts'

/** How long closing waits for a handshake, to learn which session it must delete. */
const HANDSHAKE_GRACE_MS = 2000

export interface SendOptions
  extends RequestOptions, Pick<TransportOptions, 'onSend' | 'onAccepted' | 'onRead'> {
  signal: AbortSignal
  /** Called when it has become certain that a request which was sent reached no handler. */
  onRefused?(): void
}

export interface ConnectionHooks {
  /** The server has forgotten this session. */
  onSessionLost?(session: Session): void
  /** The server no longer speaks the revision that was assumed. */
  onProtocolChanged?(): void
  /** Hands over a session that was opened ahead, if there is one. */
  takeSession?(): Session | undefined
}

/** One run's connection to one server. It opens a session when it first needs one. */
export class Connection {
  readonly target: Target
  /** What is known or assumed of the server. Without it, the next session begins by asking. */
  protocol: ServerProtocol | undefined
  /** What was once known, and is now due to be checked. */
  previous: ServerProtocol | undefined

  readonly #limits: Limits
  readonly #hooks: ConnectionHooks
  #session: Promise<Session> | undefined
  #handshake: AbortController | undefined
  #closed = false
  /** Sessions that this connection opened, and deletes when it closes. */
  readonly #owned = new Set<SessionHeaders>()
  /** Such as cancellations, which must arrive before their session is deleted. */
  readonly #unfinished: Promise<unknown>[] = []

  constructor(target: Target, limits: Limits, hooks: ConnectionHooks = {}) {
    this.target = target
    this.#limits = limits
    this.#hooks = hooks
  }

  /** Goes on in a session of an earlier run. */
  resume(session: Session): void {
    this.protocol = session.protocol
    this.#session = Promise.resolve(session)
  }

  /** Leaves a session open when the connection closes, for a later run to use or to delete. */
  keep(session: Session): void {
    this.#owned.delete(session)
  }

  /** Parallel callers share one handshake. */
  open(): Promise<Session> {
    const opening: Promise<Session> = (this.#session ??= this.#connect().catch((error: unknown) => {
      if (this.#session === opening) this.#session = undefined
      throw error
    }))
    return opening
  }

  /** Gives up on a handshake that is under way, and on all that was assumed of the server. */
  reset(): void {
    this.#handshake?.abort(new McpError('timeout'))
    this.#session = this.protocol = undefined
  }

  /**
   * Sends a request. It is sent a second time only if the server refused it unread, because the
   * session is gone or the server now speaks another revision.
   */
  async request<T>(
    build: (session: Session) => Request & Pick<RequestOptions, 'headers'>,
    schema: z.ZodType<T>,
    options: SendOptions,
  ): Promise<T> {
    let outdated: { session: Session; error: unknown } | undefined
    for (;;) {
      const opening = this.open()
      const session = await unlessAborted(opening, options.signal)
      if (outdated && isSameSetup(outdated.session, session)) throw outdated.error
      const { headers, ...request } = build(session)
      try {
        return await this.send(session, request, schema, { ...options, headers })
      } catch (error) {
        const isOutdated = await this.#isOutdated(session, request, error, options.signal)
        if (isOutdated || provesNotRun(error)) options.onRefused?.()
        if (!isOutdated) throw error
        if (this.#session === opening) this.#discard(session)
        if (outdated) throw error
        outdated = { session, error }
      }
    }
  }

  /** Sends a request in this session, once. */
  send<T>(session: Session, request: Request, schema: z.ZodType<T>, options: SendOptions) {
    const { onSend, onAccepted, onRead } = options
    const client = { ...this.#clientOptions(), session, onSend, onAccepted, onRead }
    return sendRequest(client, request, schema, options)
  }

  /** Makes `close()` wait for this work. */
  waitUntil(work: Promise<unknown>): void {
    this.#unfinished.push(work.catch(ignore))
  }

  /** Deletes the sessions that nobody keeps. Never rejects. */
  async close(): Promise<void> {
    this.#closed = true
    if (this.#handshake) {
      await within(HANDSHAKE_GRACE_MS, Promise.resolve(this.#session).catch(ignore), ignore)
      this.reset()
    }
    await Promise.all(this.#unfinished)
    const open = [...this.#owned].filter(({ id }) => id)
    await Promise.all(open.map((session) => deleteSession(this.target, session)))
  }

  /** Whether the server refuses every request of this session, and not just this one. */
  async #isOutdated(session: Session, { method }: Request, error: unknown, signal: AbortSignal) {
    if (!isBadRequest(error)) return false
    // MCP says 404 for a session that is gone. Many servers say 400, as they do for other faults.
    if (method === 'tools/list' || (session.id && httpStatusOf(error) === 404)) return true
    const options = { signal, timeout: this.#limits.discoverySeconds * 1000 }
    const harmless = this.send(session, { method: 'tools/list' }, anyResult, options)
    return harmless.then(() => false, isBadRequest)
  }

  #discard(session: Session): void {
    this.#session = undefined
    if (session.id) {
      // It is deleted all the same, as the 404 may have come from a proxy.
      this.#owned.add(session)
      return this.#hooks.onSessionLost?.(session)
    }
    this.protocol = undefined
    this.#hooks.onProtocolChanged?.()
  }

  async #connect(): Promise<Session> {
    const known = this.protocol
    if (known && !known.hasSessions) return { protocol: known, version: known.version, cookies: [] }
    const ready = known && !this.#closed && this.#hooks.takeSession?.()
    if (ready) {
      this.#owned.add(ready)
      return ready
    }

    const handshake = (this.#handshake = new AbortController())
    const timeoutMs = this.#limits.discoverySeconds * 1000
    const timer = setTimeout(() => handshake.abort(new McpError('timeout')), timeoutMs)
    const negotiation = {
      signal: handshake.signal,
      previous: this.previous,
      newAttempt: () => this.#newAttempt(),
    }
    try {
      const session = await (known ? this.#reopen(known, negotiation) : negotiate(negotiation))
      this.protocol = session.protocol
      return session
    } finally {
      clearTimeout(timer)
      if (this.#handshake === handshake) this.#handshake = undefined
    }
  }

  async #reopen(known: ServerProtocol, negotiation: Negotiation): Promise<Session> {
    try {
      const session = await openLegacy(negotiation)
      const { recheckAt, failedChecks } = known
      Object.assign(session.protocol, { recheckAt, failedChecks })
      return session
    } catch (error) {
      if (!isBadRequest(error) && faultOf(error) !== 'invalid_response') throw error
      this.#hooks.onProtocolChanged?.()
      return negotiate(negotiation)
    }
  }

  #newAttempt() {
    if (this.#closed) throw new McpError('unreachable')
    const session: SessionHeaders = { cookies: [] }
    this.#owned.add(session)
    return { ...this.#clientOptions(), session }
  }

  #clientOptions() {
    const waitUntil = (work: Promise<unknown>) => this.waitUntil(work)
    return { target: this.target, maxBytes: this.#limits.bodyBytes, waitUntil }
  }
}

/** Whether a request that failed in one session would be sent just the same in the other. */
function isSameSetup(one: Session, other: Session): boolean {
  return !one.id && !other.id && one.protocol.version === other.protocol.version
}
