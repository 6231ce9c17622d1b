import { RpcTarget } from 'cloudflare:workers'
import { readTokenKey } from '../config/oauth.ts'
import type { Variables } from '../config/parse.ts'
import type { OwnUrls } from '../tools/mcp/oauth/consent.ts'
import { forgetGrants } from '../tools/mcp/oauth/credentials.ts'
import type { OAuthServer } from '../tools/mcp/oauth/fetch.ts'
import { UserConnection } from '../tools/mcp/oauth/user-connection.ts'
import type { Callback, ConnectionRecord } from '../tools/mcp/oauth/user-connection.ts'
import { Semaphore } from '../util/async.ts'
import { digestJson } from '../util/json.ts'
import { seal, unseal } from '../util/seal.ts'
import { Database, type Migration } from './database.ts'

/** As in format.ts. Connections came with version 2. `server` is a digest of the server's URL. */
const CONNECTIONS_FORMAT: Migration[] = [
  () => {},
  'CREATE TABLE connections (server TEXT PRIMARY KEY, sealed TEXT NOT NULL) WITHOUT ROWID;',
]

/** Names a connection among those of one user. */
export function serverKeyOf({ url }: Pick<OAuthServer, 'url'>): Promise<string> {
  return digestJson(url)
}

/**
 * The accounts that one user has connected, each encrypted under `TOKEN_KEY`. All of a user's runs
 * ask here for a token, one after another, so an expired one is refreshed only once.
 */
export class Connections extends RpcTarget {
  readonly #id: string
  readonly #env: Variables
  readonly #db: Database
  readonly #locks = new Map<string, Semaphore>()

  constructor(ctx: DurableObjectState, env: Variables) {
    super()
    this.#id = ctx.id.toString()
    this.#env = env
    this.#db = new Database(ctx.storage, CONNECTIONS_FORMAT)
  }

  /** Does not wait for a refresh or a sign-in that is under way. */
  statuses(servers: OAuthServer[]) {
    const statusOf = async (server: OAuthServer) => {
      const record = await this.#load(await serverKeyOf(server))
      return new UserConnection(record ?? { server }, this.#env).status()
    }
    return Promise.all(servers.map(statusOf))
  }

  async token(server: OAuthServer, rejected: string | undefined) {
    return this.#update(await serverKeyOf(server), server, (one) => one.token(rejected))
  }

  async demand(server: OAuthServer, scope: string | undefined): Promise<void> {
    await this.#update(await serverKeyOf(server), server, (one) => one.demand(scope))
  }

  async begin(server: OAuthServer, own: OwnUrls) {
    return this.#update(await serverKeyOf(server), server, (one) => one.begin(own), { server })
  }

  open(serverKey: string, state: string) {
    return this.#update(serverKey, undefined, (one) => one.open(state))
  }

  finish(serverKey: string, callback: Callback) {
    return this.#update(serverKey, undefined, (one) => one.finish(callback))
  }

  /** Revokes and forgets one connection. It is forgotten even if the issuer cannot be told. */
  disconnect(serverKey: string): Promise<void> {
    return this.#exclusively(serverKey, async () => {
      try {
        const record = await this.#load(serverKey)
        if (record) await new UserConnection(record, this.#env).revoke()
      } catch {
        console.error(JSON.stringify({ event: 'revocation_failed' }))
      }
      this.#db.query('DELETE FROM connections WHERE server = ?', serverKey)
      if (this.#serverKeys().length === 0) await this.#db.erase()
    })
  }

  /** @param name Of this object. */
  async erase(name: string): Promise<void> {
    await Promise.all(this.#serverKeys().map((serverKey) => this.disconnect(serverKey)))
    forgetGrants(name)
  }

  /**
   * Resolves to `undefined`, without doing the work, if nothing is stored and there is no `initial`.
   * @param server The server's settings of today, where the caller has them.
   */
  #update<T>(
    serverKey: string,
    server: OAuthServer | undefined,
    work: (connection: UserConnection) => T,
    initial?: ConnectionRecord,
  ): Promise<Awaited<T> | undefined> {
    return this.#exclusively(serverKey, async (): Promise<Awaited<T> | undefined> => {
      const record = (await this.#load(serverKey)) ?? initial
      if (!record) return undefined
      record.server = server ?? record.server
      const before = JSON.stringify(record)
      try {
        return await work(new UserConnection(record, this.#env))
      } finally {
        if (JSON.stringify(record) !== before) await this.#save(serverKey, record)
      }
    })
  }

  async #exclusively<T>(serverKey: string, work: () => Promise<T>): Promise<T> {
    const lock = this.#locks.get(serverKey) ?? new Semaphore(1)
    this.#locks.set(serverKey, lock)
    const unlock = await lock.acquire()
    return work().finally(unlock)
  }

  /** A record that was sealed under another `TOKEN_KEY` counts as none. */
  async #load(serverKey: string): Promise<ConnectionRecord | undefined> {
    const sql = 'SELECT sealed FROM connections WHERE server = ?'
    const [row] = this.#db.query<{ sealed: string }>(sql, serverKey)
    return row && unseal(row.sealed, readTokenKey(this.#env), `${this.#id}/${serverKey}`)
  }

  async #save(serverKey: string, record: ConnectionRecord): Promise<void> {
    // A server's own headers are needed only to begin, when the caller brings them.
    const stored = { ...record, server: { ...record.server, headers: {} } }
    const sealed = await seal(stored, readTokenKey(this.#env), `${this.#id}/${serverKey}`)
    this.#db.write('INSERT OR REPLACE INTO connections VALUES (?, ?)', serverKey, sealed)
  }

  #serverKeys(): string[] {
    const rows = this.#db.query<{ server: string }>('SELECT server FROM connections')
    return rows.map(({ server }) => server)
  }
}
