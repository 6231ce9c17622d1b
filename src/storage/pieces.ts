// Each piece of a reply is a write, and a read in every object and Worker that passes it on, which
// costs far more than its content. These functions keep the pieces few.

const PIECE_CHARS = 32 * 1024
const PIECE_BYTES = 64 * 1024

/** The same text in fewer pieces. */
export function* joinSmall(pieces: Iterable<string>): Generator<string> {
  let pending = ''
  for (const piece of pieces) {
    if (pending && pending.length + piece.length > PIECE_CHARS) {
      yield pending
      pending = ''
    }
    // A large piece goes at once, so that a slow reader never holds two.
    if (piece.length > PIECE_CHARS) yield piece
    else pending += piece
  }
  if (pending) yield pending
}

/** The body of another object's reply. Iterating over the body itself would give 4 KiB at a time. */
export async function* bytesOf({ body }: Response): AsyncGenerator<Uint8Array> {
  const reader = body!.getReader({ mode: 'byob' })
  for (;;) {
    const { done, value } = await reader.readAtLeast(PIECE_BYTES, new Uint8Array(PIECE_BYTES))
    if (value?.length) yield value
    if (done) return
  }
}
