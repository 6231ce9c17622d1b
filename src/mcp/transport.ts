import { INTERNAL_ERROR, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import type { JSONRPCMessage, RequestId } from '@modelcontextprotocol/client'
import { ignore, within } from '../util/async.ts'
import { createJsonGuard } from '../util/json-guard.ts'
import { LinkError } from './faults.ts'
import type { Target } from './target.ts'

/** How long a closing transport waits for its cancellations, and then for its DELETE. */
const FAREWELL_MS = { cancel: 1000, delete: 5000 }

const RESUME = {
  initialReconnectionDelay: 100,
  maxReconnectionDelay: 1000,
  reconnectionDelayGrowFactor: 2,
  maxRetries: 2,
}

type SendOptions = Parameters<StreamableHTTPClientTransport['send']>[1]

/** The SDK's transport, with bounded replies, and with requests that fail when their reply does. */
export class Transport extends StreamableHTTPClientTransport {
  readonly #target: Target
  readonly #maxBytes: number
  readonly #unanswered = new Set<RequestId>()
  readonly #notifications: Promise<void>[] = []

  /** @param protocolVersion Skips the handshake, for a legacy server that keeps no session. */
  constructor(target: Target, maxBytes: number, protocolVersion?: string) {
    super(new URL(target.url), {
      fetch: (url, init) => this.#fetch(url, init),
      requestInit: { headers: target.headers },
      reconnectionOptions: RESUME,
      // The SDK takes any session id as a finished handshake, and sends no header for this one.
      ...(protocolVersion && { protocolVersion, sessionId: '' }),
    })
    this.#target = target
    this.#maxBytes = maxBytes
    this.onmessage = (message) => {
      if (!('method' in message) && message.id !== undefined) this.#unanswered.delete(message.id)
    }
  }

  override send(message: JSONRPCMessage | JSONRPCMessage[], options?: SendOptions): Promise<void> {
    if (!('method' in message && 'id' in message)) {
      const sent = super.send(message, options)
      this.#notifications.push(sent.catch(ignore))
      return sent
    }
    this.#unanswered.add(message.id)
    const onRequestStreamEnd = () => this.#fail(message.id, new LinkError('unreachable'))
    return super.send(message, { ...options, onRequestStreamEnd })
  }

  /** Ends the session, if there is one, and drops every open request. */
  async finish(): Promise<void> {
    if (this.#notifications.length > 0) {
      await within(FAREWELL_MS.cancel, Promise.all(this.#notifications), ignore)
    }
    if (this.sessionId) {
      await within(FAREWELL_MS.delete, this.terminateSession().catch(ignore), ignore)
    }
    await this.close()
  }

  #fail(id: RequestId | undefined, cause: LinkError): void {
    if (id === undefined || !this.#unanswered.has(id)) return
    const error = { code: INTERNAL_ERROR, message: cause.message, data: cause }
    this.onmessage?.({ jsonrpc: '2.0', id, error })
  }

  async #fetch(url: string | URL, init: RequestInit = {}): Promise<Response> {
    // Nothing here listens to a server outside a call, so spare it the standing stream.
    if (init.method === 'GET' && !new Headers(init.headers).has('Last-Event-ID')) {
      return new Response(null, { status: 405 })
    }
    const service = this.#target.service ?? globalThis
    const reply = await service.fetch(url, init).catch((cause: unknown) => {
      throw new LinkError('unreachable', { cause })
    })
    const id = (): RequestId | undefined => JSON.parse(String(init.body ?? '{}')).id
    if (reply.status !== 200 || !reply.body) {
      // An error's body may echo `_meta`. Unread, it can reach no one.
      await reply.body?.cancel()
      if (reply.ok) this.#fail(id(), new LinkError('invalid_response'))
      return new Response(null, reply)
    }

    const guard = createJsonGuard(this.#maxBytes)
    const bounded = new TransformStream<Uint8Array, Uint8Array>({
      transform: (chunk, controller) => {
        try {
          guard(chunk)
        } catch (cause) {
          const error = new LinkError('too_large', { cause })
          this.#fail(id(), error)
          throw error
        }
        controller.enqueue(chunk)
      },
    })
    return new Response(reply.body.pipeThrough(bounded), reply)
  }
}
