import { PROTOCOL_VERSION_META_KEY } from '@modelcontextprotocol/client'
import type { JSONRPCMessage, JSONRPCRequest, RequestId } from '@modelcontextprotocol/client'
import type { Transport, TransportSendOptions } from '@modelcontextprotocol/client'
import { ignore, within } from '../../util/async.ts'
import { encodeHeaderValue } from './headers.ts'
import { discardBody, fetchServer, type SessionHeaders } from './http.ts'
import { ReplyReader } from './reply.ts'
import type { Target } from './target.ts'

/** How long closing waits for an answered reply to end, and for a cancellation to be delivered. */
const CLOSE_MS = { reply: 250, cancellation: 1000 }

export interface TransportOptions {
  target: Target
  session: SessionHeaders
  /** The most that one reply may hold. */
  maxBytes: number
  /** Called just before the request leaves. A throw keeps it from leaving. */
  onSend?(): void
  /** Called when the server has accepted the request, before its reply is read. */
  onAccepted?(): void
  /** Called for each piece of the reply. A throw fails the request. */
  onRead?(bytes: number): void
}

/**
 * MCP's streamable HTTP, for one request and the messages that go with it.
 *
 * The SDK's own transport reads replies without any bound, rounds long integers, waits out the
 * timeout when a reply holds no answer, and keeps a stream open that nothing here listens to.
 */
export class HttpTransport implements Transport {
  readonly hasPerRequestStream = true
  onmessage?: Transport['onmessage']
  onclose?: Transport['onclose']

  readonly #options: TransportOptions
  /**
   * The request's id on the wire. The SDK counts from 0 for each client, but an id must be unique
   * in a session, which many clients share, and without a session it alone tells a server whose
   * call to cancel. It is also the progress token, so it is never 0, which servers take for none.
   */
  readonly #wireId = 1 + Math.floor(Math.random() * (2 ** 31 - 2))
  readonly #request = new AbortController()
  #notifications: AbortController | undefined
  #restOfReply: Promise<boolean> | undefined
  #cancellation: Promise<void> | undefined
  #closing: Promise<void> | undefined

  constructor(options: TransportOptions) {
    this.#options = options
  }

  async start(): Promise<void> {}

  setProtocolVersion(version: string): void {
    this.#options.session.version = version
  }

  send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if ('method' in message && 'id' in message) return this.#sendRequest(message, options)
    if (!('method' in message) || message.method !== 'notifications/cancelled')
      return this.#notify(message)
    const params = { ...message.params, requestId: this.#wireId }
    return (this.#cancellation = this.#notify({ ...message, params }))
  }

  /** Drops the request if it is still open. That is how a modern server is told to cancel it. */
  close(): Promise<void> {
    return (this.#closing ??= this.#shutDown())
  }

  async #shutDown(): Promise<void> {
    // A connection can be used again only if its reply was read to the end.
    const hasEnded = this.#restOfReply && (await within(CLOSE_MS.reply, this.#restOfReply, ignore))
    if (!hasEnded) this.#request.abort()
    if (this.#cancellation)
      await within(CLOSE_MS.cancellation, this.#cancellation.catch(ignore), ignore)
    this.#notifications?.abort()
    this.onclose?.()
  }

  async #sendRequest(request: JSONRPCRequest, options?: TransportSendOptions): Promise<void> {
    const { target, session, maxBytes, onSend, onAccepted, onRead } = this.#options
    const { signal } = this.#request
    options?.requestSignal?.addEventListener('abort', () => this.#request.abort())
    const routing = routingHeaders(request)
    const body = JSON.stringify(withId(request, this.#wireId))
    const headers = { ...options?.headers, ...routing, ...POST_HEADERS }

    onSend?.()
    const response = await fetchServer(target, session, { method: 'POST', headers, body, signal })
    onAccepted?.()
    if (request.method === 'initialize')
      session.id = response.headers.get('Mcp-Session-Id') || undefined

    const resume = (lastEventId: string) => {
      const headers = { Accept: 'text/event-stream', 'Last-Event-ID': lastEventId }
      return fetchServer(target, session, { method: 'GET', headers, signal })
    }
    const reader = new ReplyReader({
      id: this.#wireId,
      maxBytes,
      controller: this.#request,
      onRead,
      onMessage: (message) => this.#receive(message, request.id),
      // Only legacy revisions can resume a stream.
      resume: routing ? undefined : resume,
    })
    const answer = await reader.read(response)
    this.#restOfReply = reader.rest
    this.onmessage?.({ ...answer, id: request.id })
  }

  #receive(message: JSONRPCMessage, requestId: RequestId): void {
    if ('method' in message && message.method === 'notifications/progress') {
      if (String(message.params?.progressToken) !== String(this.#wireId)) return
      message = { ...message, params: { ...message.params, progressToken: requestId } }
    }
    this.onmessage?.(message)
  }

  /** Sends a message that has no answer: a notification, or a response to the server. */
  async #notify(message: JSONRPCMessage): Promise<void> {
    const { target, session } = this.#options
    const { signal } = (this.#notifications ??= new AbortController())
    const request = { headers: POST_HEADERS, body: JSON.stringify(message), signal }
    await discardBody(await fetchServer(target, session, { method: 'POST', ...request }))
  }
}

const POST_HEADERS = {
  'Content-Type': 'application/json',
  Accept: 'application/json, text/event-stream',
}

function withId(request: JSONRPCRequest, id: number): JSONRPCRequest {
  const _meta = request.params?._meta
  if (_meta?.progressToken === undefined) return { ...request, id }
  return { ...request, id, params: { ...request.params, _meta: { ..._meta, progressToken: id } } }
}

/** The headers that a modern request must have. `undefined` for a legacy one. */
function routingHeaders({ method, params }: JSONRPCRequest): Record<string, string> | undefined {
  const version = params?._meta?.[PROTOCOL_VERSION_META_KEY]
  if (typeof version !== 'string') return undefined
  const name = params?.name ?? params?.uri
  return {
    'MCP-Protocol-Version': version,
    'Mcp-Method': method,
    ...(typeof name === 'string' && { 'Mcp-Name': encodeHeaderValue(name) }),
  }
}
