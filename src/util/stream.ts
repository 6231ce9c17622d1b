/** workerd notices that a client has gone only when it writes. */
const KEEP_ALIVE_MS = 2000

const encoder = new TextEncoder()

/** Also fits a stream's reader, which costs far less in workerd than its async iterator. */
interface Pieces {
  next(): Promise<{ done?: false; value: Uint8Array | string } | { done: true; value?: unknown }>
}

/** Streams SSE frames, with comments while none is ready. A frame's pieces must not wait on I/O. */
export function sseResponse(frames: Pieces, onHangUp?: () => void): Response {
  return streamResponse('text/event-stream', frames, { keepAlive: ':\n\n', onHangUp })
}

/** Streams a body as fast as the client reads it. */
export function streamResponse(
  contentType: string,
  pieces: Pieces,
  { keepAlive, onHangUp }: { keepAlive?: string; onHangUp?: () => void } = {},
): Response {
  let timer: number | null = null
  let waiting = false
  let cancelled = false

  const body = new ReadableStream<Uint8Array>({
    start(controller) {
      if (!keepAlive) return
      timer = setInterval(() => {
        if (waiting && controller.desiredSize) controller.enqueue(encoder.encode(keepAlive))
      }, KEEP_ALIVE_MS)
    },
    async pull(controller) {
      waiting = true
      const { done, value } = await pieces.next().catch((error: unknown) => {
        clearInterval(timer)
        throw error
      })
      waiting = false
      if (cancelled) return
      if (done) {
        clearInterval(timer)
        controller.close()
      } else {
        controller.enqueue(typeof value === 'string' ? encoder.encode(value) : value)
      }
    },
    cancel() {
      cancelled = true
      clearInterval(timer)
      onHangUp?.()
    },
  })

  // `no-transform`, as compression would hold events back.
  const headers = { 'Content-Type': contentType, 'Cache-Control': 'no-store, no-transform' }
  return new Response(body, { headers })
}

/** Reads a body as text. `undefined`, with the rest unread, as soon as it passes `maxBytes`. */
export async function readText(
  body: ReadableStream<Uint8Array> | null,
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
