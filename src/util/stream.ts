import type { MemoryLease } from './memory.ts'
import { head } from './text.ts'

/** workerd notices that a client has gone only when it writes. */
const KEEP_ALIVE_MS = 2000
/** A reader that takes nothing for this long is cut off. */
const STALL_MS = 60_000
/** The same when memory is short. */
const STALL_UNDER_PRESSURE_MS = 1000
/** The most that is handed to the runtime at once, where it could no longer be freed. */
const SLICE_SIZE = 64 * 1024

/** Each read is costly, and more so with a large buffer. So the buffer grows only as reads fill it. */
const READ_BYTES = { first: 1024, growth: 8, most: 65_536 }

const encoder = new TextEncoder()

type Piece = Uint8Array | string

/** Also fits a stream's reader, which costs far less in workerd than its async iterator. */
interface Pieces {
  next(): Promise<{ done?: false; value: Piece } | { done: true; value?: unknown }>
}

interface StreamOptions {
  /** They pay for what `pieces` holds. The stream releases each when it no longer needs them. */
  leases: MemoryLease[]
  /** Called if the reader hangs up or is cut off. */
  onHangUp?: () => void
  /** How long the reader may stall when memory is short. */
  patienceMs?: number
}

/** Streams SSE frames, with comments while none is ready. A frame's pieces must not wait on I/O. */
export function sseResponse(frames: Pieces, options: StreamOptions): Response {
  return streamResponse(frames, { 'Content-Type': 'text/event-stream' }, options)
}

/** Streams a body as fast as the client reads it, and cuts off a client that stops reading. */
export function streamResponse(
  pieces: Pieces,
  headers: Record<string, string>,
  options: StreamOptions,
): Response {
  const isSse = headers['Content-Type'] === 'text/event-stream'
  const body = new ReadableStream(new BodySource(pieces, isSse, options))
  // `no-transform`, as compression would hold events back.
  return new Response(body, { headers: { ...headers, 'Cache-Control': 'no-store, no-transform' } })
}

class BodySource implements UnderlyingSource<Uint8Array> {
  /** `undefined` once the stream is over, so that their data can be freed. */
  #pieces: Pieces | undefined
  /** What is left of the current piece. */
  #rest: Piece = ''
  /** When the reader was last given something. `undefined` while it waits for us. */
  #servedAt: number | undefined = Date.now()
  #timer: number | null = null
  readonly #isSse: boolean
  readonly #options: StreamOptions

  constructor(pieces: Pieces, isSse: boolean, options: StreamOptions) {
    this.#pieces = pieces
    this.#isSse = isSse
    this.#options = options
    for (const lease of options.leases) lease.onPressure.add(this.#relieve)
  }

  start(controller: ReadableStreamDefaultController<Uint8Array>): void {
    this.#timer = setInterval(() => {
      if (!this.#pieces || this.#hasStalledFor(STALL_MS)) this.#cutOff(controller)
      else if (this.#isSse && this.#servedAt === undefined && controller.desiredSize)
        controller.enqueue(encoder.encode(':\n\n'))
    }, KEEP_ALIVE_MS)
  }

  async pull(controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
    if (!this.#pieces) return this.#cutOff(controller)
    this.#servedAt = undefined
    while (this.#rest.length === 0) {
      const { done, value } = await this.#pieces.next().catch((error: unknown) => {
        this.#finish()
        throw error
      })
      if (!this.#pieces) return
      if (done) {
        this.#finish()
        return controller.close()
      }
      this.#rest = value
    }
    this.#servedAt = Date.now()
    controller.enqueue(this.#nextSlice())
  }

  cancel(): void {
    this.#finish()
    this.#options.onHangUp?.()
  }

  #nextSlice(): Uint8Array {
    const piece = this.#rest
    this.#rest = ''
    if (piece.length <= SLICE_SIZE) return typeof piece === 'string' ? encoder.encode(piece) : piece
    if (typeof piece !== 'string') {
      this.#rest = piece.subarray(SLICE_SIZE)
      return piece.slice(0, SLICE_SIZE)
    }
    const slice = head(piece, SLICE_SIZE)
    this.#rest = piece.slice(slice.length)
    return encoder.encode(slice)
  }

  #hasStalledFor(ms: number): boolean {
    return this.#servedAt !== undefined && Date.now() - this.#servedAt > ms
  }

  /** Runs in the request that needs the memory, which may not touch this stream. The timer ends it. */
  readonly #relieve = () => {
    if (this.#hasStalledFor(this.#options.patienceMs ?? STALL_UNDER_PRESSURE_MS)) this.#letGo()
  }

  #cutOff(controller: ReadableStreamDefaultController<Uint8Array>): void {
    this.cancel()
    // An SSE client resumes a stream that has no last event. Any other body must not look whole.
    if (this.#isSse) controller.close()
    else controller.error(new Error('The reader stalled.'))
  }

  #finish(): void {
    clearInterval(this.#timer)
    this.#letGo()
  }

  #letGo(): void {
    if (!this.#pieces) return
    this.#pieces = undefined
    this.#rest = ''
    for (const lease of this.#options.leases) {
      lease.onPressure.delete(this.#relieve)
      lease.release()
    }
  }
}

/** Reads a body in few chunks. They share a buffer, so each lasts until the next read. */
export function chunkReader(body: ReadableStream<Uint8Array>) {
  const reader = readerOf(body)
  let buffer: ArrayBufferLike = new ArrayBuffer(READ_BYTES.first)
  return {
    /** `undefined` at the end of the body. */
    async read(): Promise<Uint8Array | undefined> {
      const { done, value } = await reader.read(new Uint8Array(buffer))
      if (done) return undefined
      buffer = value.buffer
      if (value.length === buffer.byteLength && value.length < READ_BYTES.most)
        buffer = new ArrayBuffer(Math.min(value.length * READ_BYTES.growth, READ_BYTES.most))
      return value
    },
    cancel: () => reader.cancel(),
    release: () => reader.releaseLock(),
  }
}

function readerOf(body: ReadableStream<Uint8Array>) {
  try {
    return body.getReader({ mode: 'byob' })
  } catch {
    // A stream that the operator's own code made. It ignores our buffer, and brings its own chunks.
    return body.getReader()
  }
}

/** Reads a body as text. `undefined`, with the rest unread, as soon as it passes `maxBytes`. */
export async function readText(
  body: AsyncIterable<Uint8Array> | null,
  maxBytes: number,
): Promise<string | undefined> {
  const decoder = new TextDecoder()
  let text = ''
  let bytes = 0
  for await (const chunk of body ?? []) {
    bytes += chunk.length
    if (bytes > maxBytes) return undefined
    text += decoder.decode(chunk, { stream: true })
  }
  return text + decoder.decode()
}
