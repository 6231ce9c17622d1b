import type { Client, DiscoverResult } from '@modelcontextprotocol/client'
import type { Limits } from '../../config/limits.ts'
import { ignore, within } from '../../util/async.ts'
import { forget } from './cache.ts'
import { LenientClient } from './client.ts'
import { faultOf, httpStatusOf, isTurnedAway, timeOut } from './faults.ts'
import type { Target } from './target.ts'
import { Transport, type Bounds } from './transport.ts'

const MODERN_VERSION = '2026-07-28'
/** How long closing waits for a handshake, to learn of the session that it must delete. */
const HANDSHAKE_GRACE_MS = 2000

/** What a handshake found out. Plain data, so later runs can skip the handshake. */
export type Dialect = {
  version: string
  hasTools: boolean
  sessions: boolean
  /** Of a modern server only. */
  discover?: DiscoverResult
}

interface Line {
  client: Client
  dialect: Dialect
}

/** One run's line to one server, opened when first needed. No two runs share a session. */
export class Connection {
  readonly target: Target
  /** What is known or assumed of the server. */
  dialect: Dialect | undefined
  readonly #handshakeMs: number
  readonly #bounds: Bounds
  readonly #transports: Transport[] = []
  #line: Promise<Line> | undefined
  #closing: Promise<unknown> | undefined

  constructor(target: Target, limits: Limits, onRead?: Bounds['onRead']) {
    this.target = target
    this.#handshakeMs = limits.discoverySeconds * 1000
    this.#bounds = { maxBytes: limits.bodyBytes, onRead }
  }

  open(): Promise<Line> {
    return (this.#line ??= this.#connect().catch((error: unknown) => {
      this.#line = undefined
      throw error
    }))
  }

  /**
   * Sends a request. One that is turned away because the server has forgotten the session, or now
   * speaks another dialect, did not run: it is sent once more.
   */
  async use<T>(send: (client: Client) => Promise<T>): Promise<T> {
    const opening = this.open()
    const { client, dialect } = await opening
    try {
      return await send(client)
    } catch (error) {
      if (!isTurnedAway(error)) throw error
      if (dialect.sessions && !(await this.#isForgotten(client, error))) throw error
      // Parallel calls share the one new line.
      if (this.#line === opening) {
        if (dialect.sessions) this.#line = undefined
        else this.renegotiate()
      }
      const next = await this.open()
      const isSame = !next.dialect.sessions && next.dialect.version === dialect.version
      if (isSame && !dialect.sessions) throw error
      return send(next.client)
    }
  }

  /** Drops what was assumed of the server, in this run and for later ones. */
  renegotiate(): void {
    this.dialect = undefined
    this.#line = undefined
    forget(this.target.cacheKey)
  }

  close(): Promise<unknown> {
    return (this.#closing ??= this.#finish())
  }

  async #finish(): Promise<void> {
    if (this.#line) await within(HANDSHAKE_GRACE_MS, this.#line.catch(ignore), ignore)
    await Promise.all(this.#transports.map((transport) => transport.finish()))
  }

  /** The specification says 404. Many servers say 400, which a ping tells from a bad request. */
  async #isForgotten(client: Client, error: unknown): Promise<boolean> {
    if (httpStatusOf(error) === 404) return true
    return client.ping({ timeout: this.#handshakeMs }).then(() => false, isTurnedAway)
  }

  async #connect(): Promise<Line> {
    const known = this.dialect
    const line = await (known ? this.#reconnect(known) : this.#negotiate())
    this.dialect = line.dialect
    return line
  }

  #reconnect(known: Dialect): Promise<Line> {
    if (known.discover) return this.#modern(known.discover)
    return this.#legacy(known.sessions ? undefined : known).catch((error: unknown) => {
      if (!isTurnedAway(error) && faultOf(error) !== 'invalid_response') throw error
      forget(this.target.cacheKey)
      return this.#negotiate()
    })
  }

  /** Not the SDK's own fallback: the eras need different capabilities. */
  #negotiate(): Promise<Line> {
    return this.#modern().catch((error: unknown) => {
      if (['timeout', 'unauthorized', 'too_large'].includes(faultOf(error))) throw error
      return this.#legacy()
    })
  }

  async #modern(prior?: DiscoverResult): Promise<Line> {
    const client = new LenientClient({
      capabilities: { elicitation: { form: {} } },
      versionNegotiation: { mode: { pin: MODERN_VERSION } },
    })
    await this.#start(client, undefined, prior)
    return { client, dialect: dialectOf(client) }
  }

  /** Offers no elicitation: a legacy server would need the call held open across the pause. */
  async #legacy(sessionless?: Dialect): Promise<Line> {
    const client = new LenientClient()
    await this.#start(client, sessionless?.version)
    return { client, dialect: sessionless ?? dialectOf(client) }
  }

  async #start(client: Client, version?: string, discover?: DiscoverResult): Promise<void> {
    if (this.#closing) throw new Error('The connection is closed.')
    const transport = new Transport(this.target, this.#bounds, version)
    this.#transports.push(transport)
    const timeout = this.#handshakeMs
    const prior = discover && ({ kind: 'modern', discover } as const)
    // The SDK's timeout leaves out the notification that ends a handshake.
    await within(timeout, client.connect(transport, { timeout, prior }), timeOut)
  }
}

function dialectOf(client: Client): Dialect {
  return {
    version: client.getNegotiatedProtocolVersion()!,
    hasTools: Boolean(client.getServerCapabilities()?.tools),
    sessions: Boolean(client.transport?.sessionId),
    discover: client.getDiscoverResult(),
  }
}
