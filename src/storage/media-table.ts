import type { ContentPart, Metadata } from '@ag-ui/core'
import type { MediaPart } from '../protocol/attachments.ts'
import { fnv1a, split } from '../util/text.ts'
import type { Database } from './database.ts'

/** A reader holds one chunk at a time, so this bounds what each costs. */
export const MEDIA_CHUNK_CHARS = 128 * 1024

const DATA_URL = /^data:([\w.+/-]{1,255});base64,/

/** Stands for a part's data in a stored message. No client or model ever gets it. */
export interface StoredSource {
  type: 'stored'
  id: string
  mimeType: string
  chars: number
  /** Whether it came as a `data:` URL, and so goes back as one. */
  isUrl?: true
}

/** A thread's images, audio and documents, as base64. Equal ones are stored once. */
export class MediaTable {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  /** Stores the data of these parts, and returns them with a `StoredSource` in its place. */
  extract(parts: ContentPart[]): ContentPart[] {
    return parts.map((part) => {
      const inline = inlineData(part)
      if (!inline) return part
      const { value, ...rest } = inline
      const id = this.#add(rest.mimeType, value)
      return withSource(part, { type: 'stored', id, chars: value.length, ...rest })
    })
  }

  /** Notes which media a message needs. */
  noteUses(seq: number, role: string, parts: ContentPart[]): void {
    for (const { id, chars } of parts.flatMap((part) => storedSource(part) ?? []))
      this.#db.write('INSERT OR IGNORE INTO media_uses VALUES (?, ?, ?, ?)', seq, id, role, chars)
  }

  /** Erases the media that only these messages needed. */
  dropUses(firstSeq: number, lastSeq: number): void {
    const sql = 'DELETE FROM media_uses WHERE seq BETWEEN ? AND ? RETURNING id'
    if (this.#db.query(sql, firstSeq, lastSeq).length > 0)
      this.#db.query('DELETE FROM media WHERE id NOT IN (SELECT id FROM media_uses)')
  }

  /** The numbers of those messages in a range that hold media. */
  messagesWithMedia(firstSeq: number, lastSeq: number): Set<number> {
    const sql = 'SELECT seq FROM media_uses WHERE seq BETWEEN ? AND ?'
    return new Set(this.#db.query<{ seq: number }>(sql, firstSeq, lastSeq).map(({ seq }) => seq))
  }

  /** The size of all that is stored, and of what the user has attached. */
  sizes(): { stored: number; attached: number } {
    const [sizes] = this.#db.query<{ stored: number; attached: number }>(
      `SELECT total(chars) AS stored, total(attached) AS attached FROM (
         SELECT chars, sum(iif(role = 'user', chars, 0)) AS attached FROM media_uses GROUP BY id)`,
    )
    return sizes ?? { stored: 0, attached: 0 }
  }

  /** `undefined` if the thread has no such media. */
  find(id: string): StoredSource | undefined {
    const chars = this.#db.number('SELECT chars FROM media_uses WHERE id = ? LIMIT 1', id)
    if (chars === undefined) return undefined
    return { type: 'stored', id, mimeType: JSON.parse(this.#row(id, 0)!), chars }
  }

  /** The base64, piece by piece. Throws if it is erased meanwhile. */
  *chunks({ id, chars }: Pick<StoredSource, 'id' | 'chars'>): Generator<string> {
    for (let part = 1, read = 0; read < chars; part++) {
      const json = this.#row(id, part)
      if (json === undefined) throw new Error('The media was erased while it was read.')
      const chunk: string = JSON.parse(json)
      read += chunk.length
      yield chunk
    }
  }

  /** Whether the media of this id is exactly this. */
  holds(id: string, mimeType: string, value: string): boolean {
    const rows = toRows(mimeType, value)
    return (
      rows.every((text, part) => this.#row(id, part) === JSON.stringify(text)) &&
      this.#row(id, rows.length) === undefined
    )
  }

  /** A part as it came. Its data is read only if someone asks for the source's `value`. */
  restore(part: ContentPart): ContentPart {
    const source = storedSource(part)
    if (!source) return part
    const { prefix, ...fields } = inlineForm(source)
    const read = () => [prefix, ...this.chunks(source)].join('')
    let value: string | undefined
    return withSource(part, {
      ...fields,
      get value() {
        return (value ??= read())
      },
    })
  }

  /** Returns the id. It is a checksum, as a real digest would be async, so a match is confirmed. */
  #add(mimeType: string, value: string): string {
    let id = `${fnv1a(mimeType)}${fnv1a(value)}-${value.length}`
    if (this.#row(id, 0) !== undefined) {
      if (this.holds(id, mimeType, value)) return id
      id = crypto.randomUUID()
    }
    for (const [part, text] of toRows(mimeType, value).entries())
      this.#db.write('INSERT INTO media VALUES (?, ?, ?)', id, part, JSON.stringify(text))
    return id
  }

  #row(id: string, part: number): string | undefined {
    const sql = 'SELECT json FROM media WHERE id = ? AND part = ?'
    return this.#db.query<{ json: string }>(sql, id, part)[0]?.json
  }
}

/** A message or a result's event. */
interface PartHolder {
  content?: unknown
  metadata?: Metadata
}

/** Changes each list of parts that can hold media: the content, and a result's `userContent`. */
export function mapParts<Holder extends PartHolder>(
  holder: Holder,
  change: (parts: ContentPart[]) => ContentPart[],
): Holder {
  const { content, metadata } = holder
  const changed = Array.isArray(content) ? { ...holder, content: change(content) } : holder
  if (!Array.isArray(metadata?.userContent)) return changed
  return { ...changed, metadata: { ...metadata, userContent: change(metadata.userContent) } }
}

/** The base64 that a part holds, whether as data or as a `data:` URL. */
export function inlineData(
  part: ContentPart,
): { value: string; mimeType: string; isUrl?: true } | undefined {
  if (part.type === 'text') return undefined
  const { source } = part
  if (source.type === 'data') return { value: source.value, mimeType: source.mimeType }
  const match = source.type === 'url' && DATA_URL.exec(source.value)
  if (!match) return undefined
  return { value: source.value.slice(match[0].length), mimeType: match[1]!, isUrl: true }
}

/** The fields of a source as it came, and what precedes the base64 in its `value`. */
export function inlineForm({ mimeType, isUrl }: StoredSource) {
  return isUrl
    ? { type: 'url' as const, prefix: `data:${mimeType};base64,` }
    : { type: 'data' as const, mimeType, prefix: '' }
}

export function storedSource(part: ContentPart): StoredSource | undefined {
  const source =
    part.type === 'text' ? undefined : (part.source as MediaPart['source'] | StoredSource)
  return source?.type === 'stored' ? source : undefined
}

export function withSource(part: ContentPart, source: MediaPart['source'] | StoredSource) {
  return { ...part, source } as ContentPart
}

function toRows(mimeType: string, value: string): string[] {
  return [mimeType, ...split(value, MEDIA_CHUNK_CHARS)]
}
