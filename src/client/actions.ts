// The token can change at any moment. These functions aim what the user does at the right owner's chat.
import { threadPrefix } from './chats.ts'
import { isBlank, isSameDraft, textOf } from './draft.ts'
import { ChatError, toChatError } from './errors.ts'
import { threadPath, type SendRequest } from './http.ts'
import type { Session } from './session.ts'
import { isAnswering, isTyped } from './state.ts'
import { readTurn } from './turn.ts'
import type { Attachment, Draft } from './types.ts'

/** Sends a message, or an edit of the one with `editedId`. */
export async function send(session: Session, draft: Draft, editedId?: string): Promise<void> {
  if (isBlank(draft)) return
  const { chats, owners, options } = session
  const { token } = options()
  const [place, turn] = [chats.currentPlace(), readTurn(options())]
  // What the user typed belongs to the chat that they typed it in, whatever the token has become.
  const isFromChat = editedId || isSameDraft(chats.current().store.state.draft, draft)
  const pending = !isFromChat && session.pendingOwner()
  if (pending) {
    const { stops } = session
    const intended = await pending
    if (session.isClosed() || (intended && intended !== owners.current())) return
    if (stops !== session.stops) return chats.at(place).keep(draft)
  }

  for (;;) {
    const owner = owners.current()
    const cancelled = await chats.at(place).send(draft, turn, editedId)
    if (!cancelled || owner === owners.current()) return
    await session.identified()
    const { unsent, error } = chats.at(place).store.state
    // If the message has moved to the new owner's draft, that owner is the one who wrote it.
    const hasMoved = unsent?.runId === cancelled.runId && owners.current() !== owners.guest
    if (session.isClosed() || (!hasMoved && token !== options().token)) return
    if (!hasMoved) throw error ?? new ChatError('owner_changed')
  }
}

/** Replaces a user message. It keeps its attachments unless others are given. */
export async function edit(session: Session, id: string, text: string, images?: Attachment[]) {
  const message = session.chats.current().store.state.messages.find((each) => each.id === id)
  if (message?.role !== 'user')
    throw new ChatError('not_found', 'This chat has no user message with that id.')
  const { content } = message
  const parts = typeof content === 'string' ? [] : content
  const own = parts.filter(({ type }) => type !== 'text') as Attachment[]
  const draft = { text, images: images ?? own }
  if (!isSameDraft(draft, { text: textOf(content), images: own })) await send(session, draft, id)
}

/** Stops the run, and any message that is still waiting for its token to be checked. */
export function stop(session: Session): Promise<void> {
  session.stops++
  return session.chats.current().stop()
}

/** Tries again whatever failed last, be it the token, a message or a run. */
export async function retry(session: Session) {
  const { chats, owners } = session
  const before = chats.current().store.state
  const pending = owners.hasFailed() ? session.check() : session.pendingOwner()
  if (pending && !(await pending)) return
  const chat = chats.current()
  const { chatKey, phase, unsent, draft, error } = chat.store.state
  if (session.isClosed() || isAnswering(phase.name)) return

  // With no error in view, the user is not asking for an edit again, which would remove messages.
  if (isTyped(unsent) && (error || (unsent.kind === 'message' && !isBlank(draft)))) {
    // The user may have changed or deleted the message since it came back.
    chat.set({ error: undefined })
    return send(session, draft, unsent.kind === 'edit' ? unsent.id : undefined)
  }
  const wasOnlyTheToken = before.error && !error && !unsent
  if (chatKey === before.chatKey && !wasOnlyTheToken) await chat.retry()
}

/** Opens a stored chat, or a new one. */
export function choose(session: Session, threadId?: string): void {
  const { chats, owners } = session
  const [place, shownOwner] = [chats.currentPlace(), owners.current()]
  const pending = session.pendingOwner()
  chats.choose(place, threadId)
  void pending?.then((owner) => {
    if (owner !== shownOwner && owner === owners.current()) chats.choose(place, threadId)
  })
}

/**
 * Sends requests as the owner whom the page means now. Two owners can have threads of one id, so a
 * request that changes something is for one of them only.
 */
export function requestAsOwner(session: Session): SendRequest {
  const [shownOwner, pending] = [session.owners.current(), session.pendingOwner()]
  return async (path, options) => session.requestAs((await pending) ?? shownOwner)(path, options)
}

/** One page of the scope's stored chats. */
export async function listChats({ chats, requestAs }: Session, cursor?: string, search = '') {
  const [prefix, q] = [threadPrefix(chats.currentPlace()), search.trim()]
  const query = new URLSearchParams({ prefix, ...(cursor && { cursor }), ...(q && { q }) })
  return (await requestAs()(`/threads?${query}`)).json()
}

/** Gives a stored chat another title. */
export async function renameChat(session: Session, threadId: string, title: string) {
  await requestAsOwner(session)(threadPath(threadId), { method: 'PATCH', json: { title } })
}

/** Erases a stored chat, in every tab. */
export async function deleteChat(session: Session, threadId: string) {
  const pending = session.pendingOwner()
  const owner = session.owners.current()
  await requestAsOwner(session)(threadPath(threadId), { method: 'DELETE' }).catch(
    (thrown: unknown) => {
      if (toChatError(thrown).code !== 'not_found') throw thrown
    },
  )
  const isStillShown = ((await pending) ?? owner) === session.owners.current()
  if (isStillShown && !session.isClosed()) session.chats.onDeleted(threadId)
}
