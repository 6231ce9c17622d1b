import { Client, type DiscoverResult } from '@modelcontextprotocol/client'
import type { Limits } from '../config/limits.ts'
import { ignore, within } from '../util/async.ts'
import { faultOf, httpStatusOf } from './faults.ts'
import type { Target } from './target.ts'
import { Transport } from './transport.ts'

const MODERN_VERSION = '2026-07-28'
const CLIENT_INFO = { name: 'backchannel', version: '0.1.0' }
/** How long closing waits for a handshake, to learn of the session that it must delete. */
const HANDSHAKE_GRACE_MS = 1500

/** What a handshake found out. Plain data, so later runs can skip the handshake. */
export type Dialect = { version: string; hasTools: boolean } & (
  | { era: 'modern'; discover: DiscoverResult }
  | { era: 'legacy'; sessions: boolean }
)

/** One run's line to one server, opened when first needed. No two runs share a session. */
export class Connection {
  readonly target: Target
  dialect: Dialect | undefined
  readonly #limits: Limits
  readonly #transports: Transport[] = []
  #client: Promise<Client> | undefined
  #closed = false

  constructor(target: Target, limits: Limits, dialect?: Dialect) {
    this.target = target
    this.#limits = limits
    this.dialect = dialect
  }

  open(): Promise<Client> {
    return (this.#client ??= this.#connect().catch((error: unknown) => {
      this.#client = undefined
      throw error
    }))
  }

  /** Sends a request. If the server has forgotten the session, it did not run: it is sent once more. */
  async use<T>(send: (client: Client) => Promise<T>): Promise<T> {
    const opening = this.open()
    const client = await opening
    try {
      return await send(client)
    } catch (error) {
      if (httpStatusOf(error) !== 404 || !client.transport?.sessionId) throw error
      // Parallel calls share the one new session.
      if (this.#client === opening) this.#client = undefined
      return send(await this.open())
    }
  }

  /** Drops what was assumed of the server, so the next request negotiates again. */
  renegotiate(): void {
    this.dialect = undefined
    this.#client = undefined
  }

  async close(): Promise<void> {
    this.#closed = true
    if (this.#client) await within(HANDSHAKE_GRACE_MS, this.#client.catch(ignore), ignore)
    await Promise.all(this.#transports.map((transport) => transport.finish()))
  }

  async #connect(): Promise<Client> {
    const known = this.dialect
    if (known) return known.era === 'modern' ? this.#modern(known.discover) : this.#legacy(known)
    // Not the SDK's own fallback: the eras need different capabilities.
    return this.#modern().catch((error: unknown) => {
      if (['timeout', 'unauthorized', 'too_large'].includes(faultOf(error))) throw error
      return this.#legacy()
    })
  }

  async #modern(prior?: DiscoverResult): Promise<Client> {
    const client = new Client(CLIENT_INFO, {
      capabilities: { elicitation: { form: {} } },
      versionNegotiation: { mode: { pin: MODERN_VERSION } },
    })
    // Tool lists are then checked tool by tool, where the SDK would refuse all for one odd tool.
    client.acceptResultType('tools/list', 'complete')
    await this.#start(client, this.#transport(), prior)
    const discover = client.getDiscoverResult()!
    const hasTools = Boolean(discover.capabilities.tools)
    this.dialect = { era: 'modern', version: MODERN_VERSION, hasTools, discover }
    return client
  }

  /** Offers no elicitation: a legacy server would need the call held open across the pause. */
  async #legacy(known?: Dialect & { era: 'legacy' }): Promise<Client> {
    const client = new Client(CLIENT_INFO)
    const skipsHandshake = known && !known.sessions
    const transport = this.#transport(skipsHandshake ? known.version : undefined)
    await this.#start(client, transport)
    if (!skipsHandshake) {
      this.dialect = {
        era: 'legacy',
        version: client.getNegotiatedProtocolVersion()!,
        hasTools: Boolean(client.getServerCapabilities()?.tools),
        sessions: Boolean(transport.sessionId),
      }
    }
    return client
  }

  #start(client: Client, transport: Transport, discover?: DiscoverResult): Promise<void> {
    // The request id is also the progress token, and many servers take a token of 0 for none.
    Object.assign(client, { _requestMessageId: 1 })
    const timeout = this.#limits.discoverySeconds * 1000
    return client.connect(transport, { timeout, prior: discover && { kind: 'modern', discover } })
  }

  #transport(protocolVersion?: string): Transport {
    if (this.#closed) throw new Error('The connection is closed.')
    const transport = new Transport(this.target, this.#limits.bodyBytes, protocolVersion)
    this.#transports.push(transport)
    return transport
  }
}
