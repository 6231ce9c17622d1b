const MAX_DEPTH = 256
/** A parsed `{}` takes twenty times its two bytes, so size alone does not bound memory. */
const MAX_VALUES = 500_000

const QUOTE = 0x22
const COMMA = 0x2c
const LINE_FEED = 0x0a
const BACKSLASH = 0x5c
/** With this bit set, square brackets read as curly ones. */
const CURLY_BIT = 0x20
const OPEN = 0x7b
const CLOSE = 0x7d

export class JsonLimitError extends Error {
  override readonly name = 'JsonLimitError'
  readonly limit: 'size' | 'structure'

  constructor(limit: 'size' | 'structure', predicate: string) {
    super(predicate)
    this.limit = limit
  }
}

/**
 * Returns a check to feed with each chunk of JSON as it arrives, before anything parses it.
 * Its `JsonLimitError` has a message such as "is larger than 10 bytes".
 */
export function createJsonGuard(
  maxBytes: number,
  maxValues = MAX_VALUES,
): (chunk: Uint8Array) => void {
  let bytes = 0
  let depth = 0
  let values = 0
  let inString = false
  let escaped = false

  return (chunk) => {
    bytes += chunk.length
    if (bytes > maxBytes) throw new JsonLimitError('size', `is larger than ${maxBytes} bytes`)
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at]!
      if (inString) {
        // No JSON string spans lines, so a stray quote in an SSE comment hides nothing after it.
        inString = byte !== LINE_FEED && (escaped || byte !== QUOTE)
        escaped = inString && !escaped && byte === BACKSLASH
      } else if (byte === QUOTE) inString = true
      else if ((byte | CURLY_BIT) === CLOSE) depth = Math.max(0, depth - 1)
      else if ((byte | CURLY_BIT) === OPEN) enter()
      else if (byte === COMMA) count()
    }
  }

  function enter(): void {
    if (++depth > MAX_DEPTH) {
      throw new JsonLimitError('structure', `is nested more than ${MAX_DEPTH} levels deep`)
    }
    count()
  }

  function count(): void {
    if (++values > maxValues) {
      throw new JsonLimitError('structure', `holds more than ${maxValues} values`)
    }
  }
}

/** Reads a body as text, and stops at the first chunk that breaks a limit. */
export async function readJsonText(
  body: ReadableStream<Uint8Array> | null,
  maxBytes: number,
  maxValues?: number,
): Promise<string> {
  const guard = createJsonGuard(maxBytes, maxValues)
  const decoder = new TextDecoder()
  let text = ''
  for await (const chunk of body ?? []) {
    guard(chunk)
    text += decoder.decode(chunk, { stream: true })
  }
  return text + decoder.decode()
}
