// How stored media reaches a client: inline, as a reference, or as the bytes behind a reference.
import type { ContentPart } from '@ag-ui/core'
import type { Message } from '../protocol/events.ts'
import type { MemoryLease } from '../util/memory.ts'
import { streamResponse } from '../util/stream.ts'
import { inlineForm, storedSource, withSource } from './media-table.ts'
import type { MediaTable, StoredSource } from './media-table.ts'

/** Types that no browser runs as a page. SVG and HTML can hold scripts, so they are not here. */
const INERT_TYPE =
  /^(image\/(png|jpeg|gif|webp|avif|bmp)|(audio|video)\/[\w.-]+|application\/pdf)$/i

/** Users and servers choose these bytes, and the Worker's origin may be the app's own. */
const NEVER_A_PAGE = {
  'Content-Disposition': 'attachment',
  'Content-Security-Policy': "sandbox; default-src 'none'",
  'Cross-Origin-Resource-Policy': 'same-origin',
  'X-Content-Type-Options': 'nosniff',
}

/** Turns the stored JSON of a message or an event into the JSON that a client gets, in pieces. */
export interface Presenter {
  (json: string): Iterable<string>
  /** Otherwise, only what holds media needs it. */
  everyMessage?: boolean
}

/** The path that a reference to a thread's media begins with. */
export function mediaPath(threadId: string): string {
  return `/threads/${encodeURIComponent(threadId)}/media/`
}

/** A quick test that spares most JSON a parse. */
export function mayHoldMedia(json: string): boolean {
  return json.includes('"type":"stored"')
}

/** For `?media=refs`. */
export function withRefs(threadId: string): Presenter {
  return presenter((part, { id, mimeType }) => [
    JSON.stringify(withSource(part, { type: 'url', value: mediaPath(threadId) + id, mimeType })),
  ])
}

export function withInlineMedia(media: MediaTable): Presenter {
  return presenter(function* (part, source) {
    const { prefix, ...fields } = inlineForm(source)
    const closing = '"}}'
    // `source` and its `value` must come last, so that the data can follow.
    const start = { type: part.type, metadata: part.metadata, source: { ...fields, value: prefix } }
    yield JSON.stringify(start).slice(0, -closing.length)
    for (const chunk of media.chunks(source)) yield JSON.stringify(chunk).slice(1, -1)
    yield closing
  })
}

/** For exports, which must not hold the digest of a turn's metadata. */
export function withoutScope(present: Presenter): Presenter {
  function presentBare(json: string) {
    const message: Message = JSON.parse(json)
    delete message.metadata?.scope
    return present(JSON.stringify(message))
  }
  return Object.assign(presentBare, { everyMessage: true })
}

function presenter(
  presentPart: (part: ContentPart, source: StoredSource) => Iterable<string>,
): Presenter {
  function* presentParts(parts: ContentPart[]) {
    yield '['
    for (const [index, part] of parts.entries()) {
      const source = storedSource(part)
      if (index > 0) yield ','
      yield* source ? presentPart(part, source) : [JSON.stringify(part)]
    }
    yield ']'
  }

  return function* (json) {
    if (!mayHoldMedia(json)) return yield json
    const { content, metadata, ...fields } = JSON.parse(json)
    const { userContent, ...otherMetadata } = metadata ?? {}
    const hasUserContent = Array.isArray(userContent)
    if (content === undefined) return yield json
    yield opening(hasUserContent ? fields : { ...fields, metadata }, 'content')
    yield* Array.isArray(content) ? presentParts(content) : [JSON.stringify(content)]
    if (hasUserContent) {
      yield `,"metadata":${opening(otherMetadata, 'userContent')}`
      yield* presentParts(userContent)
      yield '}'
    }
    yield '}'
  }
}

/** The JSON of an object of these fields and one more, up to where that one's value begins. */
function opening(fields: object, lastKey: string): string {
  return JSON.stringify({ ...fields, [lastKey]: 0 }).slice(0, -'0}'.length)
}

/** The reply to `GET /threads/:id/media/:mediaId`. */
export function mediaResponse(media: MediaTable, source: StoredSource, memory: MemoryLease) {
  const type = INERT_TYPE.test(source.mimeType) ? source.mimeType : 'application/octet-stream'
  const headers = { 'Content-Type': type, ...NEVER_A_PAGE }
  return streamResponse(decode(media.chunks(source)), headers, { leases: [memory] })
}

async function* decode(chunks: Iterable<string>): AsyncGenerator<Uint8Array> {
  let rest = ''
  for (const chunk of chunks) {
    const text = rest + toPlainBase64(chunk)
    const wholeGroups = text.length - (text.length % 4)
    rest = text.slice(wholeGroups)
    yield Uint8Array.fromBase64(text.slice(0, wholeGroups))
  }
  if (rest.length > 1) yield Uint8Array.fromBase64(rest)
}

/** Skips line breaks and whatever else is not base64, as mail readers do. Takes the URL alphabet too. */
function toPlainBase64(text: string): string {
  return text
    .replace(/[^\w+/-]/g, '')
    .replaceAll('-', '+')
    .replaceAll('_', '/')
}
