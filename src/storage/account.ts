import { RpcTarget } from 'cloudflare:workers'
import type { Config } from '../config/config.ts'
import { inGroups } from '../util/groups.ts'
import { streamResponse } from '../util/stream.ts'
import { callAccountsOf, type Scope } from './accounts.ts'
import { Database } from './database.ts'
import { erasePlace } from './erasure.ts'
import { exportOwners } from './export.ts'
import { ACCOUNT_FORMAT } from './format.ts'
import { HoldingTable, type Holding } from './holding-table.ts'
import { UsageTable, type UsageDay, type UsageEntry, type UsageQuery } from './usage-table.ts'

/** One call works on this many holdings, to stay within the subrequests that it may make. */
const HOLDINGS_A_CALL = 50
const ERASED_AT_ONCE = 6

/** The account of a user or a tenant. Every method is safe to repeat. */
export class Account extends RpcTarget {
  readonly #config: Config
  readonly #usage: UsageTable
  readonly #holdings: HoldingTable

  constructor(storage: DurableObjectStorage, config: Config) {
    super()
    const db = new Database(storage, ACCOUNT_FORMAT)
    this.#config = config
    this.#usage = new UsageTable(db)
    this.#holdings = new HoldingTable(db)
  }

  addUsage(entry: UsageEntry): void {
    this.#usage.add(entry)
  }

  spent(day: string, tenantKey: string): number {
    return this.#usage.spent(day, tenantKey)
  }

  usage(query: UsageQuery, after?: UsageDay): UsageDay[] {
    return this.#usage.page(query, after)
  }

  note(holding: Holding, since: number): boolean {
    return this.#holdings.note(holding, since)
  }

  holdings(scope: Scope, after?: Holding): Holding[] {
    return this.#holdings.page(scope, after, HOLDINGS_A_CALL)
  }

  hasTenants(): boolean {
    return this.#holdings.hasTenants()
  }

  /** From now on, a request that came before `time` can note nothing in this scope. */
  beginErasure(scope: Scope, time: number): void {
    this.#holdings.noteErasure(scope, time)
  }

  /** A holding is forgotten only once its data is gone, so an erasure that fails can be repeated. */
  async erase(holdings: Holding[], erasedAt: number): Promise<void> {
    await inGroups(holdings, ERASED_AT_ONCE, async (holding) => {
      await erasePlace(this.#config, holding)
      await callAccountsOf(this.#config, holding, (account) => account.forget(holding, erasedAt))
    })
  }

  forget(holding: Holding, erasedAt: number): void {
    this.#holdings.forget(holding, erasedAt)
  }

  /** The threads of these holdings, as JSON Lines. */
  export(holdings: Holding[], mediaRefs: boolean): Response {
    return streamResponse(exportOwners(this.#config, holdings, mediaRefs), {}, { leases: [] })
  }
}
