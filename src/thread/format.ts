import { Refusal } from '../util/errors.ts'

const VERSION_KEY = 'format'

const PAUSES = `CREATE TABLE pauses (
  id TEXT, part INTEGER, first_call_id TEXT NOT NULL, expires_at INTEGER NOT NULL, json TEXT NOT NULL,
  PRIMARY KEY (id, part)
) WITHOUT ROWID;`

/**
 * Every stored format, as the SQL that leads to it: entry n makes version n + 1.
 * A released entry never changes. To change a format, append an entry.
 */
const MIGRATIONS = {
  thread: [
    `CREATE TABLE messages (
      seq INTEGER, part INTEGER, id TEXT, role TEXT NOT NULL, json TEXT NOT NULL,
      PRIMARY KEY (seq, part)
    ) WITHOUT ROWID;
    CREATE INDEX messages_by_id ON messages (id);
    CREATE TABLE runs (id TEXT PRIMARY KEY) WITHOUT ROWID;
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
  readonly storage: DurableObjectStorage
  readonly #migrations: string[]
  #version: number

  constructor(storage: DurableObjectStorage, kind: keyof typeof MIGRATIONS) {
    this.storage = storage
    this.#migrations = MIGRATIONS[kind]
    this.#version = storage.kv.get<number>(VERSION_KEY) ?? 0
    if (this.#version > this.#migrations.length) {
      throw new Refusal(
        500,
        'internal_error',
        'This data was stored by a later version of the service.',
      )
    }
    if (this.#version > 0) this.#migrate()
  }

  /** Runs a statement that needs no tables where there is no data: a query, or a delete. */
  query<Row extends Record<string, SqlStorageValue>>(sql: string, ...values: unknown[]): Row[] {
    return this.#version > 0 ? this.storage.sql.exec<Row>(sql, ...values).toArray() : []
  }

  write(sql: string, ...values: unknown[]): void {
    this.#migrate()
    this.storage.sql.exec(sql, ...values)
  }

  async erase(): Promise<void> {
    this.#version = 0
    await this.storage.deleteAll()
  }

  #migrate(): void {
    const latest = this.#migrations.length
    if (this.#version === latest) return
    this.storage.transactionSync(() => {
      for (const migration of this.#migrations.slice(this.#version))
        this.storage.sql.exec(migration)
      this.storage.kv.put(VERSION_KEY, latest)
    })
    this.#version = latest
  }
}
