import { Refusal } from '../util/errors.ts'

const VERSION_KEY = 'format'

/** One step from a stored format to the next: SQL, or code where SQL cannot do it. */
export type Migration = string | ((db: Database) => void)

/** An object's tables. They are made at the first write, so a read leaves nothing behind. */
export class Database {
  readonly #storage: DurableObjectStorage
  readonly #migrations: Migration[]
  /** `undefined` until the first use, because an error in a constructor would reach no caller. */
  #hasTables: boolean | undefined

  constructor(storage: DurableObjectStorage, migrations: Migration[]) {
    this.#storage = storage
    this.#migrations = migrations
  }

  /** Runs a query or a delete. Where there are no tables yet, it makes none and finds nothing. */
  query<Row extends Record<string, SqlStorageValue>>(sql: string, ...values: unknown[]): Row[] {
    this.#hasTables ??= this.#storedVersion() > 0 && this.#migrate()
    return this.#hasTables ? this.#storage.sql.exec<Row>(sql, ...values).toArray() : []
  }

  /** Runs a query for one number. `undefined` for no row, or NULL. */
  number(sql: string, ...values: unknown[]): number | undefined {
    const [row = {}] = this.query<Record<string, number | null>>(sql, ...values)
    return Object.values(row)[0] ?? undefined
  }

  write(sql: string, ...values: unknown[]): void {
    this.#hasTables ||= this.#migrate()
    this.#storage.sql.exec(sql, ...values)
  }

  /** Keeps all of these writes, or none if one throws. */
  atomically<T>(writes: () => T): T {
    try {
      return this.#storage.transactionSync(writes)
    } catch (error) {
      this.#hasTables = undefined
      throw error
    }
  }

  /** Erases everything that the object stores, its alarm included. */
  async erase(): Promise<void> {
    this.#hasTables = undefined
    await this.#storage.deleteAll()
  }

  #storedVersion(): number {
    const version = this.#storage.kv.get<number>(VERSION_KEY) ?? 0
    if (version <= this.#migrations.length) return version
    const message = 'This data was stored by a later version of the service. Deploy that version.'
    throw new Refusal(500, 'internal_error', message)
  }

  #migrate(): true {
    const due = this.#migrations.slice(this.#storedVersion())
    if (due.length === 0) return true
    // A migration's own queries must not start it again.
    this.#hasTables = true
    this.atomically(() => {
      for (const migration of due) {
        if (typeof migration === 'string') this.#storage.sql.exec(migration)
        else migration(this)
      }
      this.#storage.kv.put(VERSION_KEY, this.#migrations.length)
    })
    return true
  }
}
