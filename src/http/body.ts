import type { Limits } from '../config/limits.ts'
import { invalidSetting } from '../config/parse.ts'
import { HEAP_BYTES_A_CHAR } from '../storage/footprint.ts'
import { ignore, within } from '../util/async.ts'
import { Refusal } from '../util/errors.ts'
import { structureFault } from '../util/json-structure.ts'
import { parseObject } from '../util/json.ts'
import { busy, type Memory } from '../util/memory.ts'
import { chunkReader, readText } from '../util/stream.ts'

const JSON_TYPE = /^application\/(?:[\w.-]+\+)?json\s*(?:;|$)/i
/** Parsed and checked, a JSON value takes a hundred bytes or more, however short its text. */
const MAX_VALUES = { least: 200_000, perMessage: 40 }
/** A larger body is paid for as it comes, or a length alone could tie up the isolate's memory. */
const READ_AT_ONCE_BYTES = 512 * 1024
const MAX_DISCARDED_BYTES = 32 * 1024 * 1024
/** A client that gets `busy` did nothing wrong, and needs the reply to know that it may try again. */
const DISCARD_MS = { busy: 30_000, other: 1000 }

/** Reads a JSON object, and takes the memory for it. Throws a `Refusal` that says what is wrong. */
export async function readBody(
  request: Request,
  limits: Limits,
  memory: Memory,
): Promise<Record<string, unknown>> {
  if (!JSON_TYPE.test(request.headers.get('Content-Type') ?? '')) {
    throw new Refusal(415, 'unsupported_media_type', 'Send the body as application/json.')
  }
  if (request.bodyUsed)
    throw invalidSetting('authenticate', 'must not read the body of the request')
  const text = await readWithin(request, limits.bodyBytes, memory).catch((error: unknown) => {
    throw error instanceof Refusal ? error : new Refusal(422, 'invalid_body', 'The body broke off.')
  })
  if (text === undefined) {
    throw new Refusal(413, 'body_too_large', `The body is larger than ${limits.bodyBytes} bytes.`)
  }

  const maxValues = Math.max(MAX_VALUES.least, limits.messages * MAX_VALUES.perMessage)
  const body = parseObject(text, maxValues)
  if (body) return body
  const fault = structureFault(text, maxValues) ?? 'is not a valid JSON object'
  throw new Refusal(422, 'invalid_body', `The body ${fault}.`)
}

/** `undefined` for a body that is too large. */
async function readWithin(request: Request, maxBytes: number, memory: Memory) {
  const pay = (bytes: number) => {
    if (!memory.take(bytes * HEAP_BYTES_A_CHAR)) throw busy()
  }
  async function* paidChunks() {
    if (!request.body) return
    const reader = chunkReader(request.body)
    try {
      for (let chunk; (chunk = await reader.read());) {
        pay(chunk.length)
        yield chunk
      }
    } finally {
      // Not cancelled, so that `discardBody` can read the rest.
      reader.release()
    }
  }

  const length = Number(request.headers.get('Content-Length') ?? NaN)
  if (length > maxBytes) return undefined
  if (!(length <= READ_AT_ONCE_BYTES)) return readText(paidChunks(), maxBytes)
  pay(length)
  // One call is several times cheaper than a loop over chunks.
  return request.text()
}

/**
 * Lets an upload finish before it is refused. workerd closes the connection on an unread body,
 * and a client that is still writing then sees a broken pipe in place of the refusal.
 */
export async function discardBody({ headers, body }: Request, error: unknown): Promise<void> {
  const isBusy = error instanceof Refusal && error.code === 'busy'
  const bytes = Number(headers.get('Content-Length') ?? Infinity)
  if (!body || (bytes > MAX_DISCARDED_BYTES && !isBusy)) return
  const discarding = body.pipeTo(new WritableStream()).catch(ignore)
  await within(isBusy ? DISCARD_MS.busy : DISCARD_MS.other, discarding, ignore)
}
