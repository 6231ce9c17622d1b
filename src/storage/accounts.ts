// Each user and each tenant has an account, which knows their usage and where their data is.
// An owner is a digest of all pins, so without accounts no one could find a tenant's threads.
import type { Config } from '../config/config.ts'
import { digestJson } from '../util/json.ts'
import { callObject } from './bindings.ts'
import { NO_TENANT, type Holding, type Member, type Place, type Scope } from './holding-table.ts'
import type { AccountApi, Remote, Subject } from './objects.ts'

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
  call: (account: Remote<AccountApi>) => Result,
): Promise<Awaited<Result>> {
  const owner = tenantKey ? `tenant:${tenantKey}` : `user:${userKey}`
  return callObject(config, 'THREAD_LISTS', { owner }, ({ account }) => call(account))
}

/** Calls a user's account, and their tenant's if they have one. Each keeps its own copy. */
export function callAccountsOf<Result>(
  config: Config,
  { tenantKey, userKey }: Member,
  call: (account: Remote<AccountApi>) => Result,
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
