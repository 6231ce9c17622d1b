import type { Chat } from './chat.ts'
import { ChatError, isTokenRefused } from './errors.ts'
import { fetchOnce, threadPath } from './http.ts'
import { shortHash } from './ids.ts'
import type { Session } from './session.ts'
import { isAnswering } from './state.ts'
import { fingerprintOf } from './tokens.ts'
import { readTurn } from './turn.ts'

/** How long a thread counts as warm, for one set of metadata. */
const WARM_MS = 60_000

/** When each chat was warmed, by a digest of its thread id and metadata. */
const warmings = new WeakMap<Chat, Map<string, number>>()

/**
 * Tells the service that a message for the shown chat may come soon.
 *
 * It does not use `requestAs`, whose look at the token can show an error or another owner's chat.
 * A token that is not plainly this owner's is left for the next real request to deal with.
 */
export async function warm(session: Session): Promise<void> {
  await session.identified()
  if (!canSend(session)) return
  const { chats, owners, options } = session
  const [chat, owner, source] = [chats.current(), owners.current(), options().token]
  const { threadId } = chat.store.state
  // The page's context is for the model, which is not asked.
  const turn = readTurn({ metadata: options().metadata })
  if (turn instanceof ChatError || !markWarm(chat, shortHash(threadId, turn.context))) return

  const token = (typeof source === 'function' ? await source() : source) ?? ''
  const isOwnToken = owner.token !== undefined && fingerprintOf(token) === owner.fingerprint
  const isUnchanged = source === options().token && chat === chats.current()
  if (!isOwnToken || !isUnchanged || !canSend(session)) return
  // Only once: a service that is busy is better off without it.
  const reply = await fetchOnce(session.callerWith(token), `${threadPath(threadId)}/warm`, {
    json: { context: turn.context },
  })
  await reply.body?.cancel()
}

function canSend({ chats, owners, isDisconnected, isClosed }: Session): boolean {
  if (isDisconnected() || isClosed() || owners.hasFailed()) return false
  const { persist, phase, error } = chats.current().store.state
  return persist && !isAnswering(phase.name) && !(error && isTokenRefused(error))
}

/** Returns false if the chat is still warm for this key. */
function markWarm(chat: Chat, key: string): boolean {
  const now = Date.now()
  const recent = new Map([...(warmings.get(chat) ?? [])].filter(([, at]) => now - at < WARM_MS))
  if (recent.has(key)) return false
  warmings.set(chat, recent.set(key, now))
  return true
}
