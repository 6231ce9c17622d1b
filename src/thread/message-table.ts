import type { Message } from '../protocol/events.ts'
import type { Database } from './format.ts'
import { splitIntoRows } from './rows.ts'

/** Messages are read in batches of at most this many, and of about this much text. */
const BATCH = { messages: 500, chars: 1_000_000 }

/** A thread's messages as AG-UI JSON, numbered in order. A large one spans several rows. */
export class MessageTable {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  /** Adds a message, or replaces it with a longer form of itself. */
  put(seq: number, message: Message): void {
    splitIntoRows(JSON.stringify(message)).forEach((json, part) => {
      this.#db.write(
        'INSERT INTO messages VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET json = ?5 WHERE json != ?5',
        seq,
        part,
        message.id,
        message.role,
        json,
      )
    })
  }

  lastSeq(): number {
    return (
      this.#db.query<{ seq: number | null }>('SELECT max(seq) AS seq FROM messages')[0]?.seq ?? 0
    )
  }

  lastUserMessage(): { seq: number; id: string } | undefined {
    const sql = "SELECT seq, id FROM messages WHERE role = 'user' ORDER BY seq DESC LIMIT 1"
    return this.#db.query<{ seq: number; id: string }>(sql)[0]
  }

  /** Which of these ids are stored. */
  known(ids: string[]): Set<string> {
    const sql = 'SELECT id FROM messages WHERE id IN (SELECT value FROM json_each(?))'
    return new Set(this.#db.query<{ id: string }>(sql, JSON.stringify(ids)).map((row) => row.id))
  }

  dropAfter(seq: number): void {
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

  /** The messages up to `lastSeq` as a JSON array, in pieces, so no thread is too long to send. */
  *jsonArray(lastSeq: number): Generator<string> {
    yield '['
    for (let low = 1; low <= lastSeq;) {
      const high = Math.min(lastSeq, low + this.#batchSize('seq >= ? ORDER BY seq', low) - 1)
      const json = this.#json(low, high)
      // A retry or an erasure has overtaken a slow reader.
      if (!json) break
      yield low > 1 ? `,${json}` : json
      low = high + 1
    }
    yield ']'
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
