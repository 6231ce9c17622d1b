import { isJSONRPCResponse } from '@modelcontextprotocol/client'
import type { JSONRPCMessage, JSONRPCResponse, RequestId } from '@modelcontextprotocol/client'
import { createParser } from 'eventsource-parser'
import { unlessAborted } from '../../util/async.ts'
import { CallError } from '../../util/errors.ts'
import { structureFault } from '../../util/json-structure.ts'
import { isRecord } from '../../util/json.ts'
import { parseExactJson } from '../../util/exact-json.ts'
import { chunkReader } from '../../util/stream.ts'
import { McpError } from './errors.ts'

/** How long to wait for the answer after an event that is not MCP. */
const GARBAGE_GRACE_MS = 1000
/** The wait before a stream is resumed, unless the server asks for a longer one. */
const RESUME_MS = 100
/** A server may ask things of us in its reply, such as a ping. Each answer costs a subrequest. */
const MAX_SERVER_REQUESTS = 100

export interface ReplyOptions {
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

/** Reads the reply to one request, be it JSON or an event stream, within bounds. */
export class ReplyReader {
  /** Resolves when the body goes on or ends after the answer, to whether it ended. */
  rest: Promise<boolean> | undefined
  readonly #options: ReplyOptions
  #answer: JSONRPCResponse | undefined
  #bytes = 0
  #serverRequests = 0
  #lastEventId: string | undefined
  #resumeMs = RESUME_MS
  #garbageTimer: number | null = null

  constructor(options: ReplyOptions) {
    this.#options = options
  }

  /** Resolves to the answer as soon as it is there, or rejects with an `McpError`. */
  async read(response: Response): Promise<JSONRPCResponse> {
    const type = response.headers.get('Content-Type') ?? ''
    try {
      if (/^text\/event-stream/i.test(type)) await this.#readEvents(response)
      else if (/^application\/json/i.test(type)) await this.#readJson(response)
    } catch (cause) {
      if (cause instanceof McpError || cause instanceof CallError) throw cause
      throw new McpError('unreachable', { cause })
    } finally {
      clearTimeout(this.#garbageTimer)
    }
    if (!this.#answer) throw new McpError('invalid_response')
    return this.#answer
  }

  async #readJson(response: Response): Promise<void> {
    let text = ''
    await this.#pump(response, (piece) => (text += piece))
    this.#take(text)
  }

  async #readEvents(response: Response): Promise<void> {
    const { resume, controller } = this.#options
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
      if (!resume || this.#lastEventId === resumedAt) throw new McpError('unreachable')
      await scheduler.wait(this.#resumeMs, { signal: controller.signal })
      response = await resume(this.#lastEventId!).catch((cause: unknown) => {
        // The request itself was accepted, so this must not look like its refusal.
        throw new McpError('unreachable', { cause })
      })
    }
  }

  /** Feeds the body as text, until the answer or the end. A cut stream ends like any other. */
  async #pump({ body }: Response, feed: (text: string) => void): Promise<void> {
    const { maxBytes, onRead, controller } = this.#options
    if (!body) return
    const reader = chunkReader(body)
    const read = () => reader.read().catch(() => 'cut' as const)
    const decoder = new TextDecoder()
    while (!this.#answer) {
      const chunk = await unlessAborted(read(), controller.signal)
      if (chunk === 'cut' && !this.#lastEventId) throw new McpError('unreachable')
      if (!chunk || chunk === 'cut') return
      this.#bytes += chunk.length
      if (this.#bytes > maxBytes) throw new McpError('too_large')
      onRead?.(chunk.length)
      feed(decoder.decode(chunk, { stream: true }))
    }
    this.rest = read().then((chunk) => !chunk)
  }

  #take(text: string): void {
    const parsed = parseExactJson(text)
    if (parsed === undefined && structureFault(text)) throw new McpError('too_large')
    for (const message of [parsed].flat()) {
      if (this.#answer) return
      if (isRecord(message) && typeof message.method === 'string') this.#pass(message)
      else this.#answer = answerTo(this.#options.id, message) ?? this.#onGarbage()
    }
  }

  #pass(message: Record<string, unknown>): void {
    if ('id' in message && ++this.#serverRequests > MAX_SERVER_REQUESTS) {
      throw new McpError('too_large')
    }
    this.#options.onMessage(message as JSONRPCMessage)
  }

  #onGarbage(): undefined {
    const giveUp = () => this.#options.controller.abort(new McpError('invalid_response'))
    this.#garbageTimer ??= setTimeout(giveUp, GARBAGE_GRACE_MS)
  }
}

/** The answer to this request, if the message is that. Stray members, like `"error": null`, go. */
function answerTo(id: RequestId, message: unknown): JSONRPCResponse | undefined {
  if (!isRecord(message) || String(message.id) !== String(id)) return undefined
  const { result, error } = message
  if (isRecord(result) && !isRecord(result._meta)) delete result._meta
  const answer = { jsonrpc: '2.0', id, ...(error ? { error } : { result }) }
  return isJSONRPCResponse(answer) ? answer : undefined
}
