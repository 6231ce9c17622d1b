// Streams the threads of a user or a tenant as JSON Lines. As with an erasure, the work is handed
// down in batches: from the Worker to an account, and from there to each owner's list.
import type { Config } from '../config/config.ts'
import { groupsOf } from '../util/groups.ts'
import { callAccount, holdingsOf } from './accounts.ts'
import { callObject } from './bindings.ts'
import { askThread, encodeCommand } from './commands.ts'
import type { Holding, Scope } from './holding-table.ts'
import type { OwnerExport } from './objects.ts'
import type { ListedThread } from './thread-table.ts'

export const JSON_LINES = 'application/x-ndjson'

/** Small threads are read this many at a time, and held until it is their turn. */
const READ_AHEAD = { threads: 8, bytes: 64 * 1024 }
const BUSY_DELAYS_MS = [500, 2000, 5000]

/** @param userId Names the user of the scope, if it has one. */
export async function* exportData(
  config: Config,
  scope: Scope,
  userId: string | undefined,
  mediaRefs: boolean,
) {
  // A user's account holds an owner twice if `AUTH.tenant` was set or changed after their first chat.
  const seen = new Set<string>()
  const isNew = ({ kind, name }: Holding) => kind === 'threads' && !seen.has(name) && seen.add(name)
  for await (const page of holdingsOf(config, scope)) {
    const holdings = page.filter(isNew).map((each) => ({ ...each, userId: userId ?? each.userId }))
    yield* (await callAccount(config, scope, (account) => account.export(holdings, mediaRefs)))
      .body!
  }
}

/** Runs in an account. */
export async function* exportOwners(config: Config, holdings: Holding[], mediaRefs: boolean) {
  for (const { name: owner, userId } of holdings) {
    const request = { owner, user: userId ?? null, mediaRefs }
    for (let afterId: string | undefined = ''; afterId !== undefined;) {
      const from: string = afterId
      const page = await callObject(config, 'THREAD_LISTS', { owner }, (list) =>
        list.exportSome(request, from),
      )
      yield* page.lines.body!
      afterId = page.lastId
    }
  }
}

/** Runs in a list. */
export async function* exportThreads(
  config: Config,
  request: OwnerExport,
  threads: ListedThread[],
) {
  const readSmall = async (thread: ListedThread) =>
    thread.bytes > 0 && thread.bytes <= READ_AHEAD.bytes
      ? (await openThread(config, request, thread)).bytes()
      : undefined
  for (const group of groupsOf(threads, READ_AHEAD.threads)) {
    const small = await Promise.all(group.map(readSmall))
    for (const [index, thread] of group.entries()) {
      const line = small[index]
      yield* line ? [line] : ((await openThread(config, request, thread)).body ?? [])
    }
  }
}

/** A thread's line. It is empty if the thread has been deleted since it was listed. */
async function openThread(
  config: Config,
  { owner, user, mediaRefs }: OwnerExport,
  { id, title }: ListedThread,
) {
  const command = encodeCommand(config, owner, {
    do: 'export',
    fields: { user, id, title },
    mediaRefs,
  })
  for (let tries = 0; ; tries++) {
    const reply = await askThread(config, { owner, threadId: id }, command)
    // An object from before a deploy does not know this command, and sends its events.
    if (reply.headers.get('Content-Type') === JSON_LINES) return reply
    await reply.body?.cancel()
    if (reply.status === 404) return new Response('')
    const delay = reply.status === 503 && BUSY_DELAYS_MS[tries]
    if (!delay) throw new Error(`A thread was not exported: HTTP ${reply.status}.`)
    await scheduler.wait(delay)
  }
}
