// The token can change at any moment. These functions aim what the user does at the right owner's chat.
import type { ImagePart } from '@ag-ui/core'
import { threadPrefix } from './chats.ts'
import { isBlank, isSameDraft, textOf } from './draft.ts'
import { ChatError, toChatError } from './errors.ts'
import { threadPath } from './http.ts'
import { readMetadata } from './metadata.ts'
import type { Session } from './session.ts'
import { isAnswering, isTyped } from './state.ts'
import type { Draft } from './types.ts'

/** Sends a message, or an edit of the one with `editedId`. */
export async function send(session: Session, draft: Draft, editedId?: string): Promise<void> {
  if (isBlank(draft)) return
  const { chats, owners, options } = session
  const { metadata, token } = options()
  const [place, context] = [chats.currentPlace(), readMetadata(metadata)]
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
    const cancelled = await chats.at(place).send(draft, context, editedId)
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
export async function edit(session: Session, id: string, text: string, images?: ImagePart[]) {
  const message = session.chats.current().store.state.messages.find((each) => each.id === id)
  if (message?.role !== 'user')
    throw new ChatError('not_found', 'This chat has no user message with that id.')
  const { content } = message
  const parts = typeof content === 'string' ? [] : content
  const own = parts.filter(({ type }) => type !== 'text') as ImagePart[]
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

/** One page of the scope's stored chats. */
export async function listChats({ chats, requestAs }: Session, cursor?: string) {
  const prefix = threadPrefix(chats.currentPlace())
  const query = new URLSearchParams({ prefix, ...(cursor && { cursor }) })
  return (await requestAs()(`/threads?${query}`)).json()
}

/** Erases a stored chat, in every tab. */
export async function deleteChat(session: Session, threadId: string) {
  const { chats, owners } = session
  // Two owners can have threads of one id, so this is for one of them only.
  const owner = (await session.pendingOwner()) ?? owners.current()
  await session
    .requestAs(owner)(threadPath(threadId), { method: 'DELETE' })
    .catch((thrown: unknown) => {
      if (toChatError(thrown).code !== 'not_found') throw thrown
    })
  if (owner === owners.current() && !session.isClosed()) chats.onDeleted(threadId)
}
