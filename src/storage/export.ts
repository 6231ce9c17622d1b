// Streams the threads of a user or a tenant as JSON Lines. As with an erasure, the work is handed
// down in batches: from the Worker to an account, and from there to each owner's list.
import type { Config } from '../config/config.ts'
import { groupsOf } from '../util/groups.ts'
import { callAccount, holdingsOf } from './accounts.ts'
import { callObject } from './bindings.ts'
import { askThread, encodeCommand } from './commands.ts'
import type { Holding, Scope } from './holding-table.ts'
import type { OwnerExport } from './objects.ts'
import { bytesOf } from './pieces.ts'
import type { ListedThread } from './thread-table.ts'

export const JSON_LINES = 'application/x-ndjson'

/** What is at most this large is read whole, this many at once. */
const SMALL_THREADS = { bytes: 64 * 1024, atOnce: 8 }
const SMALL_OWNERS = { bytes: 512 * 1024, atOnce: 6 }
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
    yield* bytesOf(
      await callAccount(config, scope, (account) => account.export(holdings, mediaRefs)),
    )
  }
}

/** Runs in an account. */
export function exportOwners(config: Config, holdings: Holding[], mediaRefs: boolean) {
  const requests = holdings.map(({ name, userId }) => ({
    owner: name,
    user: userId ?? null,
    mediaRefs,
  }))
  const readSmall = (request: OwnerExport) =>
    callObject(config, 'THREAD_LISTS', request, (list) => list.exportIfSmall(request))
  return readInOrder(requests, SMALL_OWNERS.atOnce, readSmall, async function* (request) {
    for (let afterId: string | undefined = ''; afterId !== undefined;) {
      const from: string = afterId
      const page = await callObject(config, 'THREAD_LISTS', request, (list) =>
        list.exportSome(request, from),
      )
      yield* bytesOf(page.lines)
      afterId = page.lastId
    }
  })
}

/** Runs in a list. */
export function exportThreads(config: Config, request: OwnerExport, threads: ListedThread[]) {
  const readSmall = async (thread: ListedThread) =>
    fitIn([thread], SMALL_THREADS.bytes)
      ? (await openThread(config, request, thread)).bytes()
      : undefined
  return readInOrder(threads, SMALL_THREADS.atOnce, readSmall, async function* (thread) {
    yield* bytesOf(await openThread(config, request, thread))
  })
}

/** Runs in a list, with all of its threads. `undefined` if they are too large to hold. */
export async function exportIfSmall(config: Config, request: OwnerExport, threads: ListedThread[]) {
  if (!fitIn(threads, SMALL_OWNERS.bytes)) return undefined
  const pieces: Uint8Array[] = []
  for await (const piece of exportThreads(config, request, threads)) pieces.push(piece)
  return new Blob(pieces).bytes()
}

/** The size of a thread that only version 1 has written is unknown. */
function fitIn(threads: ListedThread[], limit: number): boolean {
  return threads.reduce((sum, { bytes }) => sum + (bytes || Infinity), 0) <= limit
}

/**
 * The bytes of each item, in order. Most of the time goes to waking objects, so small items are read
 * several at once, and held until it is their turn. The others are streamed.
 */
async function* readInOrder<Item>(
  items: Item[],
  atOnce: number,
  readSmall: (item: Item) => Promise<Uint8Array | undefined>,
  stream: (item: Item) => AsyncIterable<Uint8Array>,
): AsyncGenerator<Uint8Array> {
  for (const group of groupsOf(items, atOnce)) {
    const small = await Promise.all(group.map(readSmall))
    for (const [index, item] of group.entries()) {
      const bytes = small[index]
      yield* bytes ? [bytes] : stream(item)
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
