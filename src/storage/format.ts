import { Refusal } from '../util/errors.ts'

const VERSION_KEY = 'format'

const PAUSES = `CREATE TABLE pauses (
  id TEXT, part INTEGER, first_call_id TEXT NOT NULL, expires_at INTEGER NOT NULL, json TEXT NOT NULL,
  PRIMARY KEY (id, part)
) WITHOUT ROWID;`

/**
 * Every stored format, as the SQL that leads to it: entry n makes version n + 1.
 * A released entry never changes. To change a format, append an entry.
 * A client's ids are kept as JSON, as SQLite text cannot hold a lone surrogate.
 */
const MIGRATIONS = {
  thread: [
    `CREATE TABLE messages (
      seq INTEGER, part INTEGER, id_json TEXT NOT NULL, role TEXT NOT NULL, json TEXT NOT NULL,
      PRIMARY KEY (seq, part)
    ) WITHOUT ROWID;
    CREATE INDEX messages_by_id ON messages (id_json);
    CREATE TABLE runs (id_json TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE latest_run (
      aspect TEXT, part INTEGER, json TEXT NOT NULL, PRIMARY KEY (aspect, part)
    ) WITHOUT ROWID;
    ${PAUSES}`,
  ],
  threadList: [
    `CREATE TABLE threads (
      id TEXT PRIMARY KEY, title TEXT NOT NULL, created_at INTEGER NOT NULL, updated_at INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE INDEX threads_by_activity ON threads (updated_at, id);`,
  ],
  pauses: [PAUSES],
}

/** An object's tables. They are made at the first write, so a mere look leaves nothing behind. */
export class Database {
  readonly #storage: DurableObjectStorage
  readonly #migrations: string[]
  /** `undefined` until the first use, as a throw in an object's constructor tells no one why. */
  #hasTables: boolean | undefined

  constructor(storage: DurableObjectStorage, kind: keyof typeof MIGRATIONS) {
    this.#storage = storage
    this.#migrations = MIGRATIONS[kind]
  }

  /** Runs a statement that needs no tables where there is no data: a query, or a delete. */
  query<Row extends Record<string, SqlStorageValue>>(sql: string, ...values: unknown[]): Row[] {
    this.#hasTables ??= this.#storedVersion() > 0 && this.#migrate()
    return this.#hasTables ? this.#storage.sql.exec<Row>(sql, ...values).toArray() : []
  }

  write(sql: string, ...values: unknown[]): void {
    this.#hasTables ||= this.#migrate()
    this.#storage.sql.exec(sql, ...values)
  }

  /** Keeps all of these writes, or none if one throws. */
  atomically(writes: () => void): void {
    try {
      this.#storage.transactionSync(writes)
    } catch (error) {
      this.#hasTables = undefined
      throw error
    }
  }

  /** The alarm goes too. */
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
    this.atomically(() => {
      for (const migration of due) this.#storage.sql.exec(migration)
      this.#storage.kv.put(VERSION_KEY, this.#migrations.length)
    })
    return true
  }
}
