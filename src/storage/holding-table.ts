import type { Database } from './database.ts'

/** No run lasts this long, so an older erasure has nothing more to stop. */
const ERASURE_MEMORY_MS = 7 * 86_400_000
/** In the table of erasures, stands for every tenant or every user. */
const ANY = '*'

/** The tenant key of a user who has no tenant. */
export const NO_TENANT = ''

/** Digests that pick users. One that is absent matches all. */
export interface Scope {
  tenantKey?: string
  userKey?: string
}

/** One user in one tenant. */
export type Member = Required<Scope>

/** Something that is stored for a user outside their account. */
export interface Place {
  kind: 'threads' | 'pauses' | 'connections'
  /** The owner of the threads or pauses, or the name of the connections' object. */
  name: string
  /** For the pauses of `/agent`, which have an object for each thread. */
  threadId?: string
  /** When it is gone by itself. */
  expiresAt?: number
}

/** A place, and whose it is. */
export type Holding = Member & Place & { userId?: string }

/** Where an account's users have data, and who among them was erased lately. */
export class HoldingTable {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  /** Returns false, and notes nothing, if its user was erased after `since`. */
  note(holding: Holding, since: number): boolean {
    const { tenantKey, userKey, expiresAt } = holding
    const erased = `SELECT 1 FROM erasures
      WHERE tenant IN (?1, '${ANY}') AND user IN (?2, '${ANY}') AND erased_at > ?3`
    if (this.#db.number(erased, tenantKey, userKey, since)) return false
    this.#db.query('DELETE FROM holdings WHERE expires_at < ?', Date.now())
    const row = [keyOf(holding), tenantKey, since, expiresAt ?? null, JSON.stringify(holding)]
    this.#db.write('REPLACE INTO holdings VALUES (?, ?, ?, ?, ?)', ...row)
    return true
  }

  /** The holdings of a scope that follow `after`. */
  page({ tenantKey, userKey = '' }: Scope, after: Holding | undefined, limit: number): Holding[] {
    const rows = this.#db.query<{ json: string }>(
      `SELECT json FROM holdings WHERE key > ?1 AND key < ?2 AND tenant = coalesce(?3, tenant)
       ORDER BY key LIMIT ?4`,
      after ? keyOf(after) : userKey,
      // Keys begin with the user's digest, and `~` sorts after all that can follow it.
      `${userKey}~`,
      tenantKey ?? null,
      limit,
    )
    return rows.map(({ json }) => JSON.parse(json))
  }

  hasTenants(): boolean {
    return Boolean(this.#db.number('SELECT 1 FROM holdings WHERE tenant != ? LIMIT 1', NO_TENANT))
  }

  noteErasure({ tenantKey = ANY, userKey = ANY }: Scope, time: number): void {
    this.#db.query('DELETE FROM erasures WHERE erased_at < ?', time - ERASURE_MEMORY_MS)
    this.#db.write('REPLACE INTO erasures VALUES (?, ?, ?)', tenantKey, userKey, time)
  }

  /** Drops a holding, unless its user has come back to it since the erasure began. */
  forget(holding: Holding, erasedAt: number): void {
    this.#db.query('DELETE FROM holdings WHERE key = ? AND since <= ?', keyOf(holding), erasedAt)
  }
}

function keyOf({ userKey, tenantKey, kind, name, threadId }: Holding): string {
  return userKey + JSON.stringify([tenantKey, kind, name, threadId])
}
