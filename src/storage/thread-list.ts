import { DurableObject } from 'cloudflare:workers'
import { configFor } from '../config/config.ts'
import { askThread, encodeCommand } from './commands.ts'
import { Database } from './database.ts'
import { THREAD_LIST_FORMAT } from './format.ts'

/** A run that is refused after it reserved room never says so. */
const RESERVATION_MS = 10_000
/** How many threads one step of a sweep asks. */
const SWEEP_BATCH = 50

const SWEEP_KEY = 'sweep'

/** The reply to `GET /threads`. */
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

/** With `retentionDays`: threads that were last active before `before` have expired. */
export interface Expiry {
  owner: string
  before: number
}

/** How far a sweep of expired threads has come, going back in time. */
type Sweep = Expiry & { beforeId?: string }

type Row = { id: string; title: string; created_at: number; updated_at: number }

/** The Durable Object that lists the threads of one owner, and adds up their sizes. */
export class ThreadList extends DurableObject<object> {
  readonly #db = new Database(this.ctx.storage, THREAD_LIST_FORMAT)
  readonly #config = configFor({}, this.env)
  /** Bytes that threads are about to store, so that requests which race cannot all fit. */
  readonly #reserved = new Map<string, { bytes: number; until: number }>()
  #totalBytes: number | undefined

  /** Notes a thread's activity and size, and keeps its first title. Returns the owner's total. */
  touch(id: string, title: string, time: number, bytes = 0): number {
    const others =
      this.#total() - (this.#db.number('SELECT bytes FROM threads WHERE id = ?', id) ?? 0)
    this.#db.write(
      `INSERT INTO threads VALUES (?1, ?2, ?3, ?3, ?4) ON CONFLICT (id) DO UPDATE
       SET updated_at = max(updated_at, ?3), title = iif(title = '', ?2, title), bytes = ?4`,
      id,
      title,
      time,
      bytes,
    )
    this.#reserved.delete(id)
    return (this.#totalBytes = others + bytes)
  }

  /** Whether a thread may store more bytes. They count until its next `touch`. */
  reserve(id: string, bytes: number, limit: number): boolean {
    let total = this.#total() + bytes
    for (const [other, reservation] of this.#reserved) {
      if (other === id || reservation.until < Date.now()) this.#reserved.delete(other)
      else total += reservation.bytes
    }
    if (total > limit) return false
    this.#reserved.set(id, { bytes, until: Date.now() + RESERVATION_MS })
    return true
  }

  /** Expired threads are left out, and erased. */
  async page({ limit, prefix, cursor }: PageQuery, expiry?: Expiry): Promise<ThreadPage> {
    if (expiry) await this.#sweep(expiry)
    const rows = this.#db.query<Row>(
      `SELECT * FROM threads WHERE (updated_at, id) < (?, ?) AND updated_at >= ? AND instr(id, ?) = 1
       ORDER BY updated_at DESC, id DESC LIMIT ?`,
      cursor ? Number.parseInt(cursor) : Number.MAX_SAFE_INTEGER,
      cursor?.slice(cursor.indexOf(':') + 1) ?? '',
      expiry?.before ?? 0,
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
    const bytes = this.#db.number('DELETE FROM threads WHERE id = ? RETURNING bytes', id) ?? 0
    if (this.#totalBytes) this.#totalBytes -= bytes
    if (this.#isEmpty()) await this.#db.erase()
  }

  override async alarm(): Promise<void> {
    const sweep = this.ctx.storage.kv.get<Sweep>(SWEEP_KEY)
    if (sweep) await this.#sweep(sweep)
  }

  /**
   * A thread that was last opened before `retentionDays` was set has no alarm to erase it. So the
   * list asks each that looks expired to check. One that is still active updates its entry instead.
   */
  async #sweep({ owner, before, beforeId = '' }: Sweep): Promise<void> {
    const rows = this.#db.query<Row>(
      `SELECT * FROM threads WHERE (updated_at, id) < (?, ?)
       ORDER BY updated_at DESC, id DESC LIMIT ${SWEEP_BATCH}`,
      before,
      beforeId,
    )
    const command = encodeCommand(this.#config, owner, { do: 'checkExpiry' })
    // One that fails is asked again at the next listing.
    await Promise.allSettled(
      rows.map(async ({ id }) => {
        const reply = await askThread(this.#config, { owner, threadId: id }, command)
        await reply.body?.cancel()
        // An expired thread removes its own entry. This is for an entry that has lost its thread.
        const sql = 'SELECT 1 FROM threads WHERE id = ? AND updated_at <= ?'
        if (reply.status === 404 && this.#db.number(sql, id, before)) await this.remove(id)
      }),
    )
    const last = rows[SWEEP_BATCH - 1]
    if (!last || this.#isEmpty()) return
    this.ctx.storage.kv.put<Sweep>(SWEEP_KEY, { owner, before: last.updated_at, beforeId: last.id })
    await this.ctx.storage.setAlarm(Date.now())
  }

  #isEmpty(): boolean {
    return this.#db.query('SELECT 1 FROM threads LIMIT 1').length === 0
  }

  /** Added up once, and then kept in step, as storing it would cost a row for each run. */
  #total(): number {
    return (this.#totalBytes ??= this.#db.number('SELECT sum(bytes) FROM threads') ?? 0)
  }
}
