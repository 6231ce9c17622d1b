import type { Metadata } from '@ag-ui/core'
import type { Message } from '../protocol/events.ts'
import type { Database } from './database.ts'
import type { Presenter } from './media-replies.ts'
import { mapParts, type MediaTable } from './media-table.ts'
import { joinSmall } from './pieces.ts'
import { splitIntoRows } from './rows.ts'

/** Messages are read in batches of at most this many, and this many bytes unless one is larger. */
const BATCH = { messages: 500, bytes: 250_000 }
/** A larger message goes to a reader row by row. */
const WHOLE_MESSAGE_BYTES = 1_200_000

/** Messages by their numbers, both ends included. */
export interface SeqRange {
  first: number
  last: number
}

const ALL: SeqRange = { first: 1, last: Number.MAX_SAFE_INTEGER }
const NONE: SeqRange = { first: 0, last: 0 }

type Entry = { seq: number; bytes: number; rows: number }

/**
 * A thread's messages as AG-UI JSON, in the order of their numbers, which may have gaps.
 * A large message spans several rows, and media is in a table of its own.
 */
export class MessageTable {
  readonly #db: Database
  readonly #media: MediaTable
  #hidden = NONE
  /** Counts the changes after which a reader in mid-thread would get a mix of old and new. */
  #revision = 0

  constructor(db: Database, media: MediaTable) {
    this.#db = db
    this.#media = media
  }

  /** Adds a message, or replaces it. Rows that stay the same are not written again. */
  put(seq: number, message: Message): void {
    const sql = `INSERT INTO messages VALUES (?1, ?2, ?3, ?4, ?5)
      ON CONFLICT DO UPDATE SET json = ?5 WHERE json != ?5`
    this.#db.atomically(() => {
      const stored = mapParts(message, (given) => {
        const parts = this.#media.extract(given)
        this.#media.noteUses(seq, message.role, parts)
        return parts
      })
      const rows = splitIntoRows(JSON.stringify(stored))
      for (const [part, json] of rows.entries())
        this.#db.write(sql, seq, part, JSON.stringify(message.id), message.role, json)
      this.#db.write('DELETE FROM messages WHERE seq = ? AND part >= ?', seq, rows.length)
    })
  }

  /** Adds messages at the end. Returns the number of the last. */
  append(messages: Message[]): number {
    let seq = this.lastSeq()
    for (const message of messages)
      this.put(++seq, withMetadata(message, { createdAt: timestamp() }))
    return seq
  }

  /** Sets fields of a message's `metadata`, and returns all of it. */
  annotate(seq: number, fields: Metadata): Metadata {
    const message = withMetadata(this.get(seq), fields)
    this.put(seq, message)
    return message.metadata!
  }

  /** A message as it is stored, with a `StoredSource` for each piece of media. */
  get(seq: number): Message {
    return JSON.parse(this.#read({ first: seq, last: seq })[0]!)
  }

  find(id: string): { seq: number; role: string } | undefined {
    const sql = `SELECT seq, role FROM messages WHERE id_json = ? AND ${this.#isShown} LIMIT 1`
    return this.#db.query<{ seq: number; role: string }>(sql, JSON.stringify(id))[0]
  }

  /** Hidden messages count, so that a new one never takes their number. */
  lastSeq(): number {
    return this.#db.number('SELECT max(seq) FROM messages') ?? 0
  }

  /** The oldest message of a thread that has any. */
  first(): Message {
    return this.get(this.#db.number(`SELECT min(seq) FROM messages WHERE ${this.#isShown}`)!)
  }

  lastSeqOf(role: Message['role']): number | undefined {
    const sql = `SELECT seq FROM messages WHERE role = ? AND ${this.#isShown}
      ORDER BY seq DESC LIMIT 1`
    return this.#db.number(sql, role)
  }

  /** The numbers of the newest `count` messages. */
  newest(count: number): SeqRange {
    const sql = 'SELECT seq FROM messages WHERE part = 0 ORDER BY seq DESC LIMIT 1 OFFSET ?'
    return { first: this.#db.number(sql, count - 1)!, last: this.lastSeq() }
  }

  countAfter(seq: number): number {
    return this.#db.number('SELECT count(*) FROM messages WHERE seq > ? AND part = 0', seq) ?? 0
  }

  largestBytes(): number {
    const sql = 'SELECT sum(octet_length(json)) FROM messages GROUP BY seq ORDER BY 1 DESC LIMIT 1'
    return this.#db.number(sql) ?? 0
  }

  /** Hides messages from readers, or with no range shows all again. Nothing is written. */
  hide(range = NONE): void {
    this.#hidden = range
    this.#revision++
  }

  drop({ first, last }: SeqRange): void {
    this.#db.query('DELETE FROM messages WHERE seq BETWEEN ? AND ?', first, last)
    this.#media.dropUses(first, last)
  }

  /** Call it once the hidden messages are dropped. Readers go on, as they never saw those. */
  forgetHidden(): void {
    this.#hidden = NONE
  }

  /** Reads no further than it is asked to, and no media until its `value` is. */
  *newestFirst(afterSeq = 0, lastSeq = ALL.last): Generator<Message> {
    for (const batch of this.#batches({ first: afterSeq + 1, last: lastSeq }, 'DESC')) {
      const messages: Message[] = JSON.parse(`[${this.#read(rangeOf(batch)).join()}]`)
      for (const message of messages.reverse())
        yield mapParts(message, (parts) => parts.map((part) => this.#media.restore(part)))
    }
  }

  /**
   * The messages up to `lastSeq` as the items of a JSON array, in batches of pieces, so that no
   * thread is too long to send. Throws if a retry, an edit or an erasure overtakes the reader.
   * Between two batches, the JSON so far is whole items.
   */
  jsonBatches(lastSeq: number, present: Presenter): Iterable<Iterable<string>> {
    const revision = this.#revision
    const checkUnchanged = () => {
      if (revision !== this.#revision) throw new Error('The thread changed while it was read.')
    }
    return this.#jsonBatches(lastSeq, present, checkUnchanged)
  }

  *#jsonBatches(lastSeq: number, present: Presenter, checkUnchanged: () => void) {
    let separator = ''
    for (const batch of this.#batches({ ...ALL, last: lastSeq }, 'ASC')) {
      checkUnchanged()
      const [entry] = batch as [Entry]
      const range = rangeOf(batch)
      const withMedia = this.#media.messagesWithMedia(range.first, range.last)
      const presenters = batch.map(
        ({ seq }) => (present.everyMessage || withMedia.has(seq)) && present,
      )
      yield entry.bytes > WHOLE_MESSAGE_BYTES && !presenters[0]
        ? this.#rowByRow(separator, entry, checkUnchanged)
        : joinSmall(presentAll(separator, this.#read(range), presenters))
      separator = ','
    }
    checkUnchanged()
  }

  *#rowByRow(separator: string, { seq, rows }: Entry, checkUnchanged: () => void) {
    yield separator
    const sql = 'SELECT json FROM messages WHERE seq = ? AND part = ?'
    for (let part = 0; part < rows; part++) {
      checkUnchanged()
      yield this.#db.query<{ json: string }>(sql, seq, part)[0]!.json
    }
  }

  /** Lists the messages without loading them, as `octet_length` does not read the text. */
  *#batches({ first, last }: SeqRange, order: 'ASC' | 'DESC'): Generator<Entry[]> {
    while (first <= last) {
      const entries = this.#db.query<Entry>(
        `SELECT seq, sum(octet_length(json)) AS bytes, count(*) AS rows
         FROM messages WHERE seq BETWEEN ? AND ? AND ${this.#isShown}
         GROUP BY seq ORDER BY seq ${order} LIMIT ${BATCH.messages}`,
        first,
        last,
      )
      yield* intoBatches(entries)
      if (entries.length < BATCH.messages) return
      if (order === 'ASC') first = entries.at(-1)!.seq + 1
      else last = entries.at(-1)!.seq - 1
    }
  }

  /** The JSON of each message, oldest first. */
  #read({ first, last }: SeqRange): string[] {
    const sql = `SELECT part, json FROM messages WHERE seq BETWEEN ? AND ? AND ${this.#isShown}
      ORDER BY seq, part`
    const texts: string[] = []
    for (const { part, json } of this.#db.query<{ part: number; json: string }>(sql, first, last))
      texts.push(part === 0 ? json : texts.pop() + json)
    return texts
  }

  get #isShown(): string {
    return `seq NOT BETWEEN ${this.#hidden.first} AND ${this.#hidden.last}`
  }
}

export function withMetadata(message: Message, fields: Metadata): Message {
  return { ...message, metadata: { ...message.metadata, ...fields } }
}

/** The present, as stored messages have it. */
export function timestamp(): string {
  return new Date(Date.now()).toISOString()
}

function* intoBatches(entries: Entry[]): Generator<Entry[]> {
  let batch: Entry[] = []
  let bytes = 0
  for (const entry of entries) {
    if (batch.length > 0 && bytes + entry.bytes > BATCH.bytes) {
      yield batch
      batch = []
      bytes = 0
    }
    batch.push(entry)
    bytes += entry.bytes
  }
  if (batch.length > 0) yield batch
}

function rangeOf(batch: Entry[]): SeqRange {
  const ends = [batch[0]!.seq, batch.at(-1)!.seq]
  return { first: Math.min(...ends), last: Math.max(...ends) }
}

/** Joins messages. One with no presenter goes as it is stored, and is not even parsed. */
function* presentAll(separator: string, texts: string[], presenters: (Presenter | false)[]) {
  let pending = separator
  for (const [index, json] of texts.entries()) {
    if (index > 0) pending += ','
    const present = presenters[index]
    if (present) {
      yield pending
      pending = ''
      yield* present(json)
    } else {
      pending += json
    }
  }
  yield pending
}
