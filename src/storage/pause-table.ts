import type { Pause, PauseStore } from '../run/pause.ts'
import type { Database } from './database.ts'
import { splitIntoRows } from './rows.ts'

export type AbandonedCalls = Parameters<PauseStore['takeAbandoned']>[0]

/** Pauses in SQLite. Each method is synchronous, which is what makes `take` atomic. */
export class PauseTable implements PauseStore {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  save(pause: Pause): void {
    splitIntoRows(JSON.stringify(pause)).forEach((json, part) => {
      const row = [pause.id, part, pause.calls[0]?.call.id, pause.expiresAt, json]
      this.#db.write('REPLACE INTO pauses VALUES (?, ?, ?, ?, ?)', ...row)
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

  takeAbandoned({ messageId, toolCallIds }: AbandonedCalls): Pause[] {
    // Searching the text spares a parse of every pause. A find must then be confirmed.
    const rows = this.#db.query<{ id: string }>(
      `SELECT DISTINCT id FROM pauses
       WHERE instr(json, ?) OR first_call_id IN (SELECT value FROM json_each(?))`,
      `"messageId":${JSON.stringify(messageId)}`,
      JSON.stringify(toolCallIds),
    )
    return rows
      .map(({ id }) => this.find(id)!)
      .filter(
        (pause) => pause.messageId === messageId || toolCallIds.includes(pause.calls[0]!.call.id),
      )
      .filter(({ id }) => this.take(id))
  }

  /** Drops the pauses that expire by then, and returns when the first of the others does. */
  dropUntil(time: number): number | undefined {
    this.#db.query('DELETE FROM pauses WHERE expires_at <= ?', time)
    return this.#db.number('SELECT min(expires_at) FROM pauses')
  }

  dropAll(): void {
    this.#db.query('DELETE FROM pauses')
  }
}
