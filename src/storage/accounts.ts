// Each user and each tenant has an account, which knows their usage and where their data is.
// An owner is a digest of all pins, so without accounts no one could find a tenant's threads.
import type { Config } from '../config/config.ts'
import { digestJson } from '../util/json.ts'
import type { Account } from './account.ts'
import { callObject } from './bindings.ts'
import type { Holding } from './holding-table.ts'

/** The tenant key of a user who has no tenant. */
export const NO_TENANT = ''

/** Whose request this is. */
export interface Subject {
  userId: string
  tenant?: string
  /** When the request came. An erasure after that time also covers what the request stores. */
  since: number
  /** Whether the user's id is to be stored. Exports need it, so it is while there is an `ADMIN_KEY`. */
  named?: boolean
}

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

export async function scopeOf(
  tenant: string | undefined,
  userId: string | undefined,
): Promise<Scope> {
  return {
    tenantKey: tenant === undefined ? undefined : await digestJson(['tenant', tenant]),
    userKey: userId === undefined ? undefined : await digestJson(['user', userId]),
  }
}

export async function memberOf({
  tenant,
  userId,
}: Pick<Subject, 'tenant' | 'userId'>): Promise<Member> {
  const { tenantKey = NO_TENANT, userKey } = await scopeOf(tenant, userId)
  return { tenantKey, userKey: userKey! }
}

/** Calls the account that knows all about a scope: its tenant's, or else its user's. */
export function callAccount<Result>(
  config: Config,
  { tenantKey, userKey }: Scope,
  call: (account: Account) => Result,
): Promise<Awaited<Result>> {
  const owner = tenantKey ? `tenant:${tenantKey}` : `user:${userKey}`
  return callObject(config, 'THREAD_LISTS', { owner }, ({ account }) =>
    call(account as unknown as Account),
  )
}

/** Calls a user's account, and their tenant's if they have one. Each keeps its own copy. */
export function callAccountsOf<Result>(
  config: Config,
  { tenantKey, userKey }: Member,
  call: (account: Account) => Result,
): Promise<Awaited<Result>[]> {
  const scopes: Scope[] = tenantKey ? [{ userKey }, { tenantKey }] : [{ userKey }]
  return Promise.all(scopes.map((scope) => callAccount(config, scope, call)))
}

/** Every holding of a scope, a page at a time. */
export async function* holdingsOf(config: Config, scope: Scope): AsyncGenerator<Holding[]> {
  const pageAfter = (last?: Holding) =>
    callAccount(config, scope, (account) => account.holdings(scope, last))
  for (let page = await pageAfter(); page.length > 0; page = await pageAfter(page.at(-1)))
    yield page
}

/**
 * Makes a place findable for export and erasure. Call it after storing the data.
 * @returns False if the user was erased since their request came. Then erase what it stored.
 */
export async function register(config: Config, subject: Subject, place: Place): Promise<boolean> {
  const member = await memberOf(subject)
  const holding = { ...member, ...place, userId: subject.named ? subject.userId : undefined }
  const replies = await callAccountsOf(config, member, (account) =>
    account.note(holding, subject.since),
  )
  return replies.every(Boolean)
}
