import { RpcTarget } from 'cloudflare:workers'
import type { Config } from '../config/config.ts'
import { inGroups } from '../util/groups.ts'
import { streamResponse } from '../util/stream.ts'
import { callAccountsOf } from './accounts.ts'
import { Database } from './database.ts'
import { erasePlace } from './erasure.ts'
import { exportOwners } from './export.ts'
import { ACCOUNT_FORMAT } from './format.ts'
import { HoldingTable, type Holding, type Scope } from './holding-table.ts'
import type { AccountApi } from './objects.ts'
import { UsageTable, type UsageDay, type UsageEntry, type UsageQuery } from './usage-table.ts'

/** One call works on this many holdings, to stay within the subrequests that it may make. */
const HOLDINGS_A_CALL = 50
const ERASED_AT_ONCE = 6

/** Knows what a user or a tenant has used, and where their data is. */
export class Account extends RpcTarget implements AccountApi {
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

  beginErasure(scope: Scope, time: number): void {
    this.#holdings.noteErasure(scope, time)
  }

  async erase(holdings: Holding[], erasedAt: number): Promise<void> {
    await inGroups(holdings, ERASED_AT_ONCE, async (holding) => {
      await erasePlace(this.#config, holding)
      await callAccountsOf(this.#config, holding, (account) => account.forget(holding, erasedAt))
    })
  }

  forget(holding: Holding, erasedAt: number): void {
    this.#holdings.forget(holding, erasedAt)
  }

  export(holdings: Holding[], mediaRefs: boolean): Response {
    return streamResponse(exportOwners(this.#config, holdings, mediaRefs), {}, { leases: [] })
  }
}
