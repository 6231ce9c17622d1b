import type { Database } from './database.ts'

/** How many titles a search reads at a time. */
const SEARCH_ROWS = 1000

/** The reply to `GET /threads`. */
export interface ThreadPage {
  threads: { id: string; title: string; createdAt: string; updatedAt: string }[]
  nextCursor?: string
}

export interface PageQuery {
  limit: number
  prefix: string
  /** Words that the title must hold. */
  q?: string
  /** `<updated_at>:<id>` of the last thread of the page before. */
  cursor?: string
}

/** What an export needs of an entry. `bytes` is 0 for a thread that only version 1 has written. */
export type ListedThread = { id: string; title: string; bytes: number }

/** A place in the list, which goes from the latest activity back. */
export type Position = { updated_at: number; id: string }

export const NEWEST: Position = { updated_at: Number.MAX_SAFE_INTEGER, id: '' }

type Row = Position & { title: string; created_at: number }

/** The entries of one owner's list. */
export class ThreadTable {
  readonly #db: Database
  #totalBytes: number | undefined

  constructor(db: Database) {
    this.#db = db
  }

  /** Adds or updates an entry. One that has a title keeps it. */
  put(id: string, title: string, time: number, bytes: number): void {
    const others =
      this.totalBytes() - (this.#db.number('SELECT bytes FROM threads WHERE id = ?', id) ?? 0)
    this.#db.write(
      `INSERT INTO threads VALUES (?1, ?2, ?3, ?3, ?4) ON CONFLICT (id) DO UPDATE
       SET updated_at = max(updated_at, ?3), title = iif(title = '', ?2, title), bytes = ?4`,
      id,
      title,
      time,
      bytes,
    )
    this.#totalBytes = others + bytes
  }

  /** Returns whether there is such a thread. With `oldTitle`, it must still have that title. */
  rename(id: string, title: string, oldTitle?: string): boolean {
    const sql =
      'UPDATE threads SET title = ? WHERE id = ? AND title = coalesce(?, title) RETURNING id'
    return this.#db.query(sql, title, id, oldTitle ?? null).length > 0
  }

  remove(id: string): void {
    const bytes = this.#db.number('DELETE FROM threads WHERE id = ? RETURNING bytes', id) ?? 0
    if (this.#totalBytes) this.#totalBytes -= bytes
  }

  /** Added up once and then kept in step, as storing it would cost a row for each run. */
  totalBytes(): number {
    return (this.#totalBytes ??= this.#db.number('SELECT sum(bytes) FROM threads') ?? 0)
  }

  isEmpty(): boolean {
    return this.#db.query('SELECT 1 FROM threads LIMIT 1').length === 0
  }

  updatedAt(id: string): number | undefined {
    return this.#db.number('SELECT updated_at FROM threads WHERE id = ?', id)
  }

  /** In the order of their ids, which no activity changes. */
  afterId(id: string, limit: number): ListedThread[] {
    const sql = 'SELECT id, title, bytes FROM threads WHERE id > ? ORDER BY id LIMIT ?'
    return this.#db.query<ListedThread>(sql, id, limit)
  }

  olderThan({ updated_at, id }: Position, limit: number, prefix = '', since = 0): Row[] {
    const sql = `SELECT * FROM threads
      WHERE (updated_at, id) < (?, ?) AND instr(id, ?) = 1 AND updated_at >= ?
      ORDER BY updated_at DESC, id DESC LIMIT ?`
    return this.#db.query<Row>(sql, updated_at, id, prefix, since, limit)
  }

  /** @param since Threads that were last active before this time are left out. */
  page({ limit, prefix, q = '', cursor }: PageQuery, since = 0): ThreadPage {
    const words = fold(q).match(/\S+/g) ?? []
    function matches({ title }: Row) {
      const folded = fold(title)
      return words.every((word) => folded.includes(word))
    }
    const batchSize = words.length > 0 ? SEARCH_ROWS : limit + 1
    const rows: Row[] = []
    for (let from: Position | undefined = parseCursor(cursor); from && rows.length <= limit;) {
      const batch = this.olderThan(from, batchSize, prefix, since)
      rows.push(...batch.filter(matches))
      from = batch[batchSize - 1]
    }
    const last = rows.length > limit ? rows[limit - 1] : undefined
    return {
      threads: rows.slice(0, limit).map((row) => ({
        id: row.id,
        title: row.title,
        createdAt: new Date(row.created_at).toISOString(),
        updatedAt: new Date(row.updated_at).toISOString(),
      })),
      nextCursor: last && `${last.updated_at}:${last.id}`,
    }
  }
}

function parseCursor(cursor: string | undefined): Position {
  if (!cursor) return NEWEST
  return { updated_at: Number.parseInt(cursor), id: cursor.slice(cursor.indexOf(':') + 1) }
}

/** Drops case and Latin accents. SQLite's own LIKE knows the case of ASCII letters only. */
function fold(text: string): string {
  return text
    .normalize('NFKD')
    .replace(/[\u0300-\u036f]/g, '')
    .normalize()
    .toUpperCase()
}
