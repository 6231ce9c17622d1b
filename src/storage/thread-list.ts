import { DurableObject } from 'cloudflare:workers'
import { configFor } from '../config/config.ts'
import { digestJson } from '../util/json.ts'
import { streamResponse } from '../util/stream.ts'
import { Account } from './account.ts'
import { register } from './accounts.ts'
import { askThread, encodeCommand } from './commands.ts'
import { Connections } from './connections.ts'
import { Database } from './database.ts'
import { eraseThreads } from './erasure.ts'
import { exportIfSmall, exportThreads } from './export.ts'
import { THREAD_LIST_FORMAT } from './format.ts'
import type { ListApi, OwnerExport, Visit } from './objects.ts'
import {
  NEWEST,
  ThreadTable,
  type PageQuery,
  type Position,
  type ThreadPage,
} from './thread-table.ts'

/** A run that is refused after it reserved room never says so, and its reservation just ends. */
const RESERVATION_MS = 10_000
/** How many threads one step of a sweep asks, all at once. */
const SWEEP_BATCH = 50
/** One call erases or exports this many threads, to stay within the subrequests that it may make. */
const THREADS_A_CALL = 200

const SWEEP_KEY = 'sweep'
const REGISTERED_KEY = 'registered'

/** How far a sweep of expired threads has come. */
type Sweep = Position & { owner: string }

/**
 * The Durable Object that lists the threads of one owner, and adds up their sizes.
 * Under other names, objects of this class are the accounts of users and tenants.
 */
export class ThreadList extends DurableObject<object> implements ListApi {
  readonly #config = configFor({}, this.env)
  readonly #db = new Database(this.ctx.storage, THREAD_LIST_FORMAT)
  readonly #threads = new ThreadTable(this.#db)
  /** Bytes that threads are about to store, so that requests which race cannot all fit. */
  readonly #reserved = new Map<string, { bytes: number; until: number }>()
  #account: Account | undefined
  #connections: Connections | undefined

  /** Accounts share this class so that they need no binding of their own. */
  get account(): Account {
    return (this.#account ??= new Account(this.ctx.storage, this.#config))
  }

  /** As do the connections of a user. */
  get connections(): Connections {
    return (this.#connections ??= new Connections(this.ctx, this.#config.env))
  }

  async touch(id: string, title: string, time: number, bytes = 0, visit?: Visit): Promise<number> {
    this.#threads.put(id, title, time, bytes)
    this.#reserved.delete(id)
    // Not awaited, because the thread waits for this call before it lets itself be erased.
    if (visit && !(await this.#register(visit)))
      this.ctx.waitUntil(eraseThreads(this.#config, visit.owner, [id]))
    return this.#threads.totalBytes()
  }

  reserve(id: string, bytes: number, limit: number): boolean {
    let total = this.#threads.totalBytes() + bytes
    for (const [other, reservation] of this.#reserved) {
      if (other === id || reservation.until < Date.now()) this.#reserved.delete(other)
      else total += reservation.bytes
    }
    if (total > limit) return false
    this.#reserved.set(id, { bytes, until: Date.now() + RESERVATION_MS })
    return true
  }

  async page(query: PageQuery, visit?: Visit): Promise<ThreadPage> {
    if (visit) await this.visit(visit)
    return this.#threads.page(query, visit?.expiredBefore)
  }

  async visit(visit: Visit): Promise<void> {
    const { owner, expiredBefore } = visit
    if (expiredBefore) await this.#sweep({ owner, updated_at: expiredBefore, id: '' })
    if (!this.#threads.isEmpty()) await this.#register(visit)
  }

  rename(id: string, title: string, oldTitle?: string): boolean {
    return this.#threads.rename(id, title, oldTitle)
  }

  async remove(id: string): Promise<void> {
    this.#threads.remove(id)
    if (this.#threads.isEmpty()) await this.#db.erase()
  }

  async eraseSome(owner: string): Promise<boolean> {
    const rows = this.#threads.olderThan(NEWEST, THREADS_A_CALL)
    await eraseThreads(
      this.#config,
      owner,
      rows.map(({ id }) => id),
    )
    for (const row of rows) await this.#removeIfOrphaned(row)
    return !this.#threads.isEmpty()
  }

  exportSome(request: OwnerExport, afterId: string): { lines: Response; lastId?: string } {
    const threads = this.#threads.afterId(afterId, THREADS_A_CALL)
    const lines = streamResponse(exportThreads(this.#config, request, threads), {}, { leases: [] })
    return { lines, lastId: threads[THREADS_A_CALL - 1]?.id }
  }

  async exportIfSmall(request: OwnerExport): Promise<Uint8Array | undefined> {
    const threads = this.#threads.afterId('', THREADS_A_CALL)
    return threads.length < THREADS_A_CALL
      ? exportIfSmall(this.#config, request, threads)
      : undefined
  }

  override async alarm(): Promise<void> {
    const sweep = this.ctx.storage.kv.get<Sweep>(SWEEP_KEY)
    if (sweep) await this.#sweep(sweep)
  }

  /** Tells the owner's accounts of this list, once. False if the owner has just been erased. */
  async #register({ owner, subject }: Visit): Promise<boolean> {
    if (!subject) return true
    const { kv } = this.ctx.storage
    const registered = await digestJson([owner, subject.tenant ?? null, subject.named ?? false])
    if (kv.get(REGISTERED_KEY) === registered) return true
    if (!(await register(this.#config, subject, { kind: 'threads', name: owner }))) return false
    if (!this.#threads.isEmpty()) kv.put(REGISTERED_KEY, registered)
    return true
  }

  /**
   * A thread that was last opened before `retentionDays` was set has no alarm to erase it. So the
   * list asks each that looks expired to check. One that is still active updates its entry instead.
   */
  async #sweep({ owner, ...from }: Sweep): Promise<void> {
    const rows = this.#threads.olderThan(from, SWEEP_BATCH)
    const command = encodeCommand(this.#config, owner, { do: 'checkExpiry' })
    // One that fails is asked again at the next visit.
    await Promise.allSettled(
      rows.map(async (row) => {
        const reply = await askThread(this.#config, { owner, threadId: row.id }, command)
        await reply.body?.cancel()
        if (reply.status === 404) await this.#removeIfOrphaned(row)
      }),
    )
    const last = rows[SWEEP_BATCH - 1]
    if (!last || this.#threads.isEmpty()) return
    this.ctx.storage.kv.put<Sweep>(SWEEP_KEY, { owner, updated_at: last.updated_at, id: last.id })
    await this.ctx.storage.setAlarm(Date.now())
  }

  /** An erased thread removes its own entry. This is for an entry that has lost its thread. */
  async #removeIfOrphaned({ id, updated_at }: Position): Promise<void> {
    if (this.#threads.updatedAt(id) === updated_at) await this.remove(id)
  }
}
