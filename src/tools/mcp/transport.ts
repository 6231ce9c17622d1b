import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import type { JSONRPCMessage, JSONRPCRequest, RequestId } from '@modelcontextprotocol/client'
import { ignore, within } from '../../util/async.ts'
import { LinkError } from './faults.ts'
import { ReplyReader, type Exchange } from './reply.ts'
import type { Target } from './target.ts'

/** How long a closing transport waits for its cancellations, and then for its DELETE. */
const FAREWELL_MS = { cancel: 1000, delete: 5000 }
const CANCELLATIONS = ['notifications/cancelled', 'tasks/cancel']
/** All that the SDK gets to see of a response, besides its status. */
const SDK_HEADERS = ['Location', 'Mcp-Session-Id']

type SendOptions = Parameters<StreamableHTTPClientTransport['send']>[1]

export type Bounds = Pick<Exchange, 'maxBytes' | 'onRead'>

interface OpenRequest {
  controller: AbortController
  reply?: { response: Response; url: string | URL; init: RequestInit }
}

/** The SDK's transport for headers, sessions and redirects. Replies go to a `ReplyReader`. */
export class Transport extends StreamableHTTPClientTransport {
  readonly #target: Target
  readonly #bounds: Bounds
  readonly #requests = new Map<unknown, OpenRequest>()
  readonly #cancellations: Promise<void>[] = []

  /** @param protocolVersion Skips the handshake, for a legacy server that keeps no session. */
  constructor(target: Target, bounds: Bounds, protocolVersion?: string) {
    super(new URL(target.url), {
      fetch: (url, init) => this.#fetchForSdk(url, init),
      requestInit: { headers: target.headers },
      // The SDK takes any session id as a finished handshake, and sends no header for this one.
      ...(protocolVersion && { protocolVersion, sessionId: '' }),
    })
    this.#target = target
    this.#bounds = bounds
  }

  override send(message: JSONRPCMessage, options?: SendOptions): Promise<void> {
    const isRequest = 'method' in message && 'id' in message
    const sent = isRequest ? this.#request(message, options) : super.send(message, options)
    if ('method' in message && CANCELLATIONS.includes(message.method)) {
      this.#cancellations.push(sent.catch(ignore))
      // Without a session, a server may know which call is meant only by its connection closing.
      this.#requests.get(message.params?.requestId)?.controller.abort()
    }
    return sent
  }

  /** Drops every open request, and ends the session if there is one. */
  async finish(): Promise<void> {
    if (this.#cancellations.length > 0) {
      await within(FAREWELL_MS.cancel, Promise.all(this.#cancellations), ignore)
    }
    for (const { controller } of this.#requests.values()) controller.abort()
    await this.terminateSession().catch(ignore)
    await this.close()
  }

  async #request(message: JSONRPCRequest, options: SendOptions): Promise<void> {
    const controller = new AbortController()
    const request: OpenRequest = { controller }
    this.#requests.set(message.id, request)
    options?.requestSignal?.addEventListener('abort', () => controller.abort())
    try {
      await super.send(message, { ...options, requestSignal: controller.signal })
      this.onmessage?.(await this.#read(message.id, request))
    } catch (error) {
      controller.abort()
      throw error
    } finally {
      this.#requests.delete(message.id)
    }
  }

  #read(id: RequestId, { controller, reply }: OpenRequest): Promise<JSONRPCMessage> {
    const { response, url, init } = reply!
    const headers = init.headers as Headers
    const resume = (lastEventId: string) => {
      headers.set('Last-Event-ID', lastEventId)
      return this.#fetch(url, { ...init, method: 'GET', body: null })
    }
    return new ReplyReader({
      ...this.#bounds,
      id,
      controller,
      onMessage: (message) => this.onmessage?.(message),
      // Only a modern request has this header, and a modern stream cannot be resumed.
      resume: headers.has('Mcp-Method') ? undefined : resume,
    }).read(response)
  }

  async #fetchForSdk(url: string | URL, init: RequestInit = {}): Promise<Response> {
    // Nothing here listens to a server outside a call, so spare it the standing stream.
    if (init.method === 'GET') return new Response(null, { status: 405 })
    // The SDK closes itself on a failed handshake, which may have opened a session all the same.
    if (init.method === 'DELETE') init.signal = AbortSignal.timeout(FAREWELL_MS.delete)
    const response = await this.#fetch(url, init)

    const sent = JSON.parse(String(init.body ?? '{}'))
    const request = response.ok && sent.method && this.#requests.get(sent.id)
    if (request) request.reply = { response, url, init }
    // An error's body may echo `_meta`. Unread, it can reach no one.
    else await response.body?.cancel().catch(ignore)
    const headers = SDK_HEADERS.map((name) => [name, response.headers.get(name) ?? ''])
    return new Response(null, { status: response.ok ? 202 : response.status, headers })
  }

  #fetch(url: string | URL, init: RequestInit): Promise<Response> {
    return (this.#target.service ?? globalThis).fetch(url, init).catch((cause: unknown) => {
      throw new LinkError('unreachable', { cause })
    })
  }
}
