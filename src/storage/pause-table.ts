import type { Pause, PauseStore } from '../run/pause.ts'
import type { Database } from './format.ts'
import { splitIntoRows } from './rows.ts'

/** Pauses in SQLite. Each method is synchronous, which is what makes `take` atomic. */
export class PauseTable implements PauseStore {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  save(pause: Pause): void {
    splitIntoRows(JSON.stringify(pause)).forEach((json, part) => {
      const row = [pause.id, part, pause.calls[0]?.call.id, pause.expiresAt, json]
      this.#db.write('INSERT INTO pauses VALUES (?, ?, ?, ?, ?)', ...row)
    })
  }

  find(id: string): Pause | undefined {
    const rows = this.#db.query<{ json: string }>(
      'SELECT json FROM pauses WHERE id = ? ORDER BY part',
      id,
    )
    return rows.length > 0 ? JSON.parse(rows.map((row) => row.json).join('')) : undefined
  }

  take(id: string): boolean {
    return this.#db.query('DELETE FROM pauses WHERE id = ? RETURNING part', id).length > 0
  }

  cancel(toolCallIds: string[]): void {
    const sql = 'DELETE FROM pauses WHERE first_call_id IN (SELECT value FROM json_each(?))'
    this.#db.query(sql, JSON.stringify(toolCallIds))
  }

  /** Drops the pauses that expire by then, and returns when the first of the others does. */
  dropUntil(time: number): number | undefined {
    this.#db.query('DELETE FROM pauses WHERE expires_at <= ?', time)
    return (
      this.#db.query<{ first: number | null }>('SELECT min(expires_at) AS first FROM pauses')[0]
        ?.first ?? undefined
    )
  }
}
