import { isJSONRPCResponse } from '@modelcontextprotocol/client'
import type { JSONRPCMessage, RequestId } from '@modelcontextprotocol/client'
import { createParser } from 'eventsource-parser'
import { ignore, unlessAborted } from '../../util/async.ts'
import { structureFault } from '../../util/json-structure.ts'
import { isRecord } from '../../util/json.ts'
import { parseExactJson } from './exact-json.ts'
import { LinkError } from './faults.ts'

/** After an event that is not MCP, how long the answer has to follow. */
const GARBAGE_GRACE_MS = 1000
/** The wait before a stream is resumed, unless the server asks for a longer one. */
const RESUME_MS = 100
/** Each request of the server's costs a request of ours. */
const MAX_SERVER_REQUESTS = 100

/** A default reader takes 4 KiB at a time, and each read is costly. */
const READ_BYTES = 65_536

export interface Exchange {
  id: RequestId
  /** For the reply as a whole, so that endless progress ends too. */
  maxBytes: number
  /** Aborting it drops the reply. */
  controller: AbortController
  onRead: ((bytes: number) => void) | undefined
  /** Gets the server's own notifications and requests. */
  onMessage(message: JSONRPCMessage): void
  /** Asks for the rest of a stream that ended early. */
  resume: ((lastEventId: string) => Promise<Response>) | undefined
}

/**
 * Reads the reply to one request. The SDK's reader has no bounds, and leaves a request to its
 * timeout when the reply holds no answer.
 */
export class ReplyReader {
  readonly #exchange: Exchange
  #answer: JSONRPCMessage | undefined
  #bytes = 0
  #serverRequests = 0
  #lastEventId: string | undefined
  #resumeMs = RESUME_MS
  #garbageTimer: number | null = null

  constructor(exchange: Exchange) {
    this.#exchange = exchange
  }

  /** Resolves to the answer as soon as it is there, or rejects with a `LinkError`. */
  async read(response: Response): Promise<JSONRPCMessage> {
    const type = response.headers.get('Content-Type') ?? ''
    try {
      if (/^text\/event-stream/i.test(type)) await this.#readEvents(response)
      else if (/^application\/json/i.test(type)) await this.#readJson(response)
    } catch (cause) {
      if (cause instanceof LinkError) throw cause
      throw new LinkError('unreachable', { cause })
    } finally {
      clearTimeout(this.#garbageTimer)
    }
    if (!this.#answer) throw new LinkError('invalid_response')
    return this.#answer
  }

  async #readJson(response: Response): Promise<void> {
    let text = ''
    await this.#pump(response, (piece) => (text += piece))
    this.#take(text)
  }

  async #readEvents(response: Response): Promise<void> {
    const { resume, controller } = this.#exchange
    for (;;) {
      const resumedAt = this.#lastEventId
      const parser = createParser({
        onRetry: (ms) => (this.#resumeMs = Math.max(ms, RESUME_MS)),
        onEvent: ({ id, event = 'message', data }) => {
          this.#lastEventId = id || this.#lastEventId
          if (data && event === 'message') this.#take(data)
        },
      })
      await this.#pump(response, parser.feed)
      if (this.#answer || this.#garbageTimer) return
      if (!resume || this.#lastEventId === resumedAt) throw new LinkError('unreachable')
      await scheduler.wait(this.#resumeMs, { signal: controller.signal })
      response = await resume(this.#lastEventId!)
      if (!response.ok) throw new LinkError('unreachable')
    }
  }

  /** Feeds the body as text, until the answer or the end. A cut stream ends like any other. */
  async #pump({ body }: Response, feed: (text: string) => void): Promise<void> {
    const { maxBytes, onRead, controller } = this.#exchange
    if (!body) return
    const reader = body.getReader({ mode: 'byob' })
    const read = () => reader.read(new Uint8Array(READ_BYTES)).catch(ignore)
    const decoder = new TextDecoder()
    while (!this.#answer) {
      const chunk = await unlessAborted(read(), controller.signal)
      if (!chunk && !this.#lastEventId) throw new LinkError('unreachable')
      if (!chunk || chunk.done) return
      this.#bytes += chunk.value.length
      if (this.#bytes > maxBytes) throw new LinkError('too_large')
      onRead?.(chunk.value.length)
      feed(decoder.decode(chunk.value, { stream: true }))
    }
    // Read to its end, a connection can be used again.
    void read()
  }

  #take(text: string): void {
    const parsed = parseExactJson(text)
    if (parsed === undefined && structureFault(text)) throw new LinkError('too_large')
    for (const message of [parsed].flat()) {
      if (this.#answer) return
      if (isRecord(message) && typeof message.method === 'string') this.#pass(message)
      else this.#answer = answerTo(this.#exchange.id, message) ?? this.#onGarbage()
    }
  }

  #pass(message: Record<string, unknown>): void {
    if ('id' in message && ++this.#serverRequests > MAX_SERVER_REQUESTS) {
      throw new LinkError('too_large')
    }
    this.#exchange.onMessage(message as JSONRPCMessage)
  }

  #onGarbage(): undefined {
    const giveUp = () => this.#exchange.controller.abort(new LinkError('invalid_response'))
    this.#garbageTimer ??= setTimeout(giveUp, GARBAGE_GRACE_MS)
  }
}

/** Rebuilt, as the SDK ignores an answer with a stray member such as `"error": null`. */
function answerTo(id: RequestId, message: unknown): JSONRPCMessage | undefined {
  if (!isRecord(message) || String(message.id) !== String(id)) return undefined
  const { result, error } = message
  if (isRecord(result) && !isRecord(result._meta)) delete result._meta
  const answer = { jsonrpc: '2.0', id, ...(error ? { error } : { result }) }
  return isJSONRPCResponse(answer) ? answer : undefined
}
