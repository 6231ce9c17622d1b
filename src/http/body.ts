import type { Limits } from '../config/limits.ts'
import { invalidSetting } from '../config/parse.ts'
import { ignore, within } from '../util/async.ts'
import { Refusal } from '../util/errors.ts'
import { structureFault } from '../util/json-structure.ts'
import { parseObject } from '../util/json.ts'
import { readText } from '../util/stream.ts'

const JSON_TYPE = /^application\/(?:[\w.-]+\+)?json\s*(?:;|$)/i
/** Parsed and checked, a JSON value takes a hundred bytes or more, however short its text. */
const MAX_VALUES = { least: 200_000, perMessage: 40 }
const MAX_DISCARDED = { bytes: 32 * 1024 * 1024, ms: 1000 }

export async function readBody(request: Request, limits: Limits): Promise<Record<string, unknown>> {
  if (!JSON_TYPE.test(request.headers.get('Content-Type') ?? '')) {
    throw new Refusal(415, 'unsupported_media_type', 'Send the body as application/json.')
  }
  if (request.bodyUsed)
    throw invalidSetting('authenticate', 'must not read the body of the request')
  const text = await readWithin(request, limits.bodyBytes).catch(() => {
    throw new Refusal(422, 'invalid_body', 'The body broke off.')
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

/** A body of known length is read in one call, which is several times cheaper. */
async function readWithin(request: Request, maxBytes: number): Promise<string | undefined> {
  const length = request.headers.get('Content-Length')
  if (length === null) return readText(request.body, maxBytes)
  return Number(length) <= maxBytes ? request.text() : undefined
}

/**
 * Lets an upload finish before it is refused. workerd closes the connection on an unread body,
 * and a client that is still writing then sees a broken pipe in place of the refusal.
 */
export async function discardBody({ headers, body }: Request): Promise<void> {
  const bytes = Number(headers.get('Content-Length') ?? Infinity)
  if (!body || bytes > MAX_DISCARDED.bytes) return
  await within(MAX_DISCARDED.ms, body.pipeTo(new WritableStream()).catch(ignore), ignore)
}
