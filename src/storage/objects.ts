// What the Durable Objects offer each other and the Worker. They call one another both ways, so
// callers depend on these interfaces and not on the classes. After a deploy, new code talks to old
// objects for some minutes: add to these, and rename nothing.
import type { PauseStore } from '../run/pause.ts'
import type { Awaitable } from '../util/async.ts'
import type { Connections } from './connections.ts'
import type { Holding, Scope } from './holding-table.ts'
import type { PageQuery, ThreadPage } from './thread-table.ts'
import type { UsageDay, UsageEntry, UsageQuery } from './usage-table.ts'

/** An object as its caller sees it: every method is async. */
export type Remote<Api> = {
  [Key in keyof Api]: Api[Key] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : Remote<Api[Key]>
}

/** The objects by their bindings. */
export interface Objects {
  THREADS: { fetch(url: string, init: RequestInit): Response }
  THREAD_LISTS: ListApi
  PAUSES: PausesApi
}

/** Whose request this is. */
export interface Subject {
  userId: string
  tenant?: string
  /** When the request came. An erasure after that time also covers what the request stores. */
  since: number
  /** Whether the user's id is to be stored. Exports need it, so it is while there is an `ADMIN_KEY`. */
  named?: boolean
}

/** Who is calling on their list. */
export interface Visit {
  owner: string
  /** Absent with `AUTH=none`. */
  subject?: Subject
  /** With `retentionDays`: threads that were last active before this time have expired. */
  expiredBefore?: number
}

/** Whose threads a list is to export, and how. */
export interface OwnerExport {
  owner: string
  /** `null` for a user who has not been back since `ADMIN_KEY` was set. */
  user: string | null
  mediaRefs: boolean
}

/** The list of one owner's threads. */
export interface ListApi {
  /** For an object that is named as an account. */
  readonly account: AccountApi
  /** For an object that is named as a user's connections. */
  readonly connections: Connections
  /** Notes a thread's activity and size. Returns the size of all the owner's threads. */
  touch(id: string, title: string, time: number, bytes?: number, visit?: Visit): Awaitable<number>
  /** Whether a thread may store more bytes. They count until its next `touch`. */
  reserve(id: string, bytes: number, limit: number): boolean
  /** Expired threads are left out, and erased. */
  page(query: PageQuery, visit?: Visit): Awaitable<ThreadPage>
  /** Catches up on what changed since the threads were stored: accounts, and `retentionDays`. */
  visit(visit: Visit): Awaitable<void>
  /** Returns whether there is such a thread. With `oldTitle`, it must still have that title. */
  rename(id: string, title: string, oldTitle?: string): boolean
  remove(id: string): Awaitable<void>
  /** Returns whether any threads are left. */
  eraseSome(owner: string): Awaitable<boolean>
  /** Returns JSON Lines, and the id to go on after if there may be more. */
  exportSome(request: OwnerExport, afterId: string): { lines: Response; lastId?: string }
  /** Returns the JSON Lines of all threads, unless they are too many or too large to hold. */
  exportIfSmall(request: OwnerExport): Awaitable<Uint8Array | undefined>
}

/** The account of a user or a tenant. Every method is safe to repeat. */
export interface AccountApi {
  addUsage(entry: UsageEntry): void
  /** The tokens of a day, in one tenant. */
  spent(day: string, tenantKey: string): number
  /** One page. Empty when there are no more. */
  usage(query: UsageQuery, after?: UsageDay): UsageDay[]
  /** Returns false, and notes nothing, if the holding's user was erased after `since`. */
  note(holding: Holding, since: number): boolean
  /** One page. Empty when there are no more. */
  holdings(scope: Scope, after?: Holding): Holding[]
  hasTenants(): boolean
  /** From now on, a request that came before `time` can note nothing in this scope. */
  beginErasure(scope: Scope, time: number): void
  /** A holding is forgotten only once its data is gone, so an erasure that fails can be repeated. */
  erase(holdings: Holding[], erasedAt: number): Awaitable<void>
  forget(holding: Holding, erasedAt: number): void
  /** The threads of these holdings, which are all of that kind, as JSON Lines. */
  export(holdings: Holding[], mediaRefs: boolean): Response
}

/** The open pauses of one chat on `/agent`. */
export interface PausesApi extends PauseStore {
  erase(): Awaitable<void>
}
