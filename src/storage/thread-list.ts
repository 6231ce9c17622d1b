import { DurableObject } from 'cloudflare:workers'
import { Database } from './format.ts'

export interface ThreadPage {
  threads: { id: string; title: string; createdAt: string; updatedAt: string }[]
  nextCursor?: string
}

export interface PageQuery {
  limit: number
  prefix: string
  /** `<updated_at>:<id>` of the last thread of the page before. */
  cursor?: string
}

type Row = { id: string; title: string; created_at: number; updated_at: number }

/** The threads of one owner. */
export class ThreadList extends DurableObject<object> {
  readonly #db = new Database(this.ctx.storage, 'threadList')

  /** Notes a thread's activity. It keeps the first title that it gets. */
  touch(id: string, title: string, time: number): void {
    this.#db.write(
      `INSERT INTO threads VALUES (?1, ?2, ?3, ?3)
       ON CONFLICT (id) DO UPDATE SET updated_at = max(updated_at, ?3), title = iif(title = '', ?2, title)`,
      id,
      title,
      time,
    )
  }

  page({ limit, prefix, cursor }: PageQuery): ThreadPage {
    const before = cursor ? Number.parseInt(cursor) : Number.MAX_SAFE_INTEGER
    const rows = this.#db.query<Row>(
      `SELECT * FROM threads WHERE (updated_at, id) < (?1, ?2) AND instr(id, ?3) = 1
       ORDER BY updated_at DESC, id DESC LIMIT ?4`,
      before,
      cursor?.slice(cursor.indexOf(':') + 1) ?? '',
      prefix,
      limit + 1,
    )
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

  async remove(id: string): Promise<void> {
    this.#db.query('DELETE FROM threads WHERE id = ?', id)
    if (this.#db.query('SELECT 1 FROM threads LIMIT 1').length === 0) await this.#db.erase()
  }
}
