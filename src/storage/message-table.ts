import type { Message } from '../protocol/events.ts'
import type { Database } from './format.ts'
import { splitIntoRows } from './rows.ts'

/** Messages are read in batches of at most this many, and of about this much text. */
const BATCH = { messages: 500, chars: 1_000_000 }

/** A thread's messages as AG-UI JSON, numbered in order. A large one spans several rows. */
export class MessageTable {
  readonly #db: Database
  #drops = 0

  constructor(db: Database) {
    this.#db = db
  }

  /** Adds a message, or replaces it. Rows that stay the same are not written again. */
  put(seq: number, message: Message): void {
    const sql = `INSERT INTO messages VALUES (?1, ?2, ?3, ?4, ?5)
      ON CONFLICT DO UPDATE SET json = ?5 WHERE json != ?5`
    const parts = splitIntoRows(JSON.stringify(message))
    this.#db.atomically(() => {
      for (const [part, json] of parts.entries())
        this.#db.write(sql, seq, part, JSON.stringify(message.id), message.role, json)
      this.#db.write('DELETE FROM messages WHERE seq = ? AND part >= ?', seq, parts.length)
    })
  }

  lastSeq(): number {
    return (
      this.#db.query<{ seq: number | null }>('SELECT max(seq) AS seq FROM messages')[0]?.seq ?? 0
    )
  }

  /** The last message that has this role, or is the user's. */
  lastInput(role: 'user' | 'tool'): { seq: number; id: string } | undefined {
    const sql =
      "SELECT seq, id_json FROM messages WHERE role IN ('user', ?) ORDER BY seq DESC LIMIT 1"
    const [row] = this.#db.query<{ seq: number; id_json: string }>(sql, role)
    return row && { seq: row.seq, id: JSON.parse(row.id_json) }
  }

  has(id: string): boolean {
    const sql = 'SELECT 1 FROM messages WHERE id_json = ? LIMIT 1'
    return this.#db.query(sql, JSON.stringify(id)).length > 0
  }

  dropAfter(seq: number): void {
    this.#drops++
    this.#db.query('DELETE FROM messages WHERE seq > ?', seq)
  }

  *newestFirst(): Generator<Message> {
    for (let high = this.lastSeq(); high > 0;) {
      const count = this.#batchSize('seq <= ? ORDER BY seq DESC', high)
      const messages: Message[] = JSON.parse(`[${this.#json(high - count + 1, high)}]`)
      yield* messages.reverse()
      high -= count
    }
  }

  /**
   * The messages up to `lastSeq` as the items of a JSON array, in pieces, so no thread is too long
   * to send. Throws if a retry or an erasure overtakes the reader, who would get a mix.
   */
  *jsonItems(lastSeq: number): Generator<string> {
    const drops = this.#drops
    for (let low = 1; low <= lastSeq;) {
      const high = Math.min(lastSeq, low + this.#batchSize('seq >= ? ORDER BY seq', low) - 1)
      const json = this.#json(low, high)
      if (!json || drops !== this.#drops) throw new Error('The thread changed while it was read.')
      yield low > 1 ? `,${json}` : json
      low = high + 1
    }
  }

  /** How many messages to read at once from here. `octet_length` does not load the text. */
  #batchSize(range: string, from: number): number {
    const rows = this.#db.query<{ seq: number; size: number }>(
      `SELECT seq, octet_length(json) AS size FROM messages WHERE ${range} LIMIT ${BATCH.messages}`,
      from,
    )
    let size = 0
    const last = rows.find((row) => (size += row.size) > BATCH.chars) ?? rows.at(-1)
    return Math.abs((last?.seq ?? from) - from) + 1
  }

  #json(low: number, high: number): string {
    const sql = 'SELECT part, json FROM messages WHERE seq BETWEEN ? AND ? ORDER BY seq, part'
    const rows = this.#db.query<{ part: number; json: string }>(sql, low, high)
    return rows
      .map(({ part, json }, index) => (part === 0 && index > 0 ? `,${json}` : json))
      .join('')
  }
}
