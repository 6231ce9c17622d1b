// Erases the data of a user or a tenant. One invocation may make only so many subrequests, so the
// work is handed down in batches: from the Worker to an account, and from there to each owner's list.
import type { Config } from '../config/config.ts'
import { inGroups } from '../util/groups.ts'
import { callAccount, holdingsOf } from './accounts.ts'
import { callObject } from './bindings.ts'
import { askThread, encodeCommand } from './commands.ts'
import { eraseConnections } from './connection-store.ts'
import type { Place, Scope } from './holding-table.ts'

const THREADS_AT_ONCE = 10

/** Resolves when all is gone. Usage stays, as bills and budgets depend on it. */
export async function eraseData(config: Config, scope: Scope): Promise<void> {
  const time = Date.now()
  await callAccount(config, scope, (account) => account.beginErasure(scope, time))
  for await (const holdings of holdingsOf(config, scope)) {
    await callAccount(config, scope, (account) => account.erase(holdings, time))
  }
}

/** Runs in an account. */
export async function erasePlace(
  config: Config,
  { kind, name: owner, threadId }: Place,
): Promise<void> {
  if (kind === 'connections') await eraseConnections(config, owner)
  if (kind === 'pauses')
    await callObject(config, 'PAUSES', { owner, threadId }, (pauses) => pauses.erase())
  for (let hasMore = kind === 'threads'; hasMore;)
    hasMore = await callObject(config, 'THREAD_LISTS', { owner }, (list) => list.eraseSome(owner))
}

/** Runs in a list. Stops each thread's live run, and erases it. */
export function eraseThreads(config: Config, owner: string, threadIds: string[]): Promise<void> {
  const command = encodeCommand(config, owner, { do: 'delete' })
  return inGroups(threadIds, THREADS_AT_ONCE, async (threadId) => {
    const { status, body } = await askThread(config, { owner, threadId }, command)
    await body?.cancel()
    if (status !== 204 && status !== 404)
      throw new Error(`A thread was not erased: HTTP ${status}.`)
  })
}
