// A view names only its own message. Its server and its scope are read from what the thread stored.
import type { Metadata } from '../metadata/index.ts'
import type { AppCall, AppContent } from '../protocol/apps.ts'
import type { CallOfApp } from '../run/calls.ts'
import type { SessionStore } from '../run/sessions.ts'
import { scopeOf } from '../tools/scope.ts'
import { Refusal } from '../util/errors.ts'
import type { MessageTable } from './message-table.ts'
import { openInterrupts, pendingCallIds, type RunState } from './run-state.ts'

/** Binds a call to its view's server. Throws a `Refusal` if the view was shown for other metadata. */
export async function bindToView(
  { messageId, tool, args }: AppCall,
  metadata: Metadata,
  messages: MessageTable,
): Promise<CallOfApp> {
  const found = messages.find(messageId)
  if (found?.role !== 'activity')
    throw new Refusal(404, 'not_found', 'This thread has no app with that messageId.')
  const view = messages.get(found.seq)
  const scope: string = view.metadata?.scope
  if ((await scopeOf(metadata, scope)) !== scope)
    throw new Refusal(
      409,
      'metadata_changed',
      'The metadata is not that of the call that this view shows.',
    )
  return { app: (view.content as AppContent).serverId, tool, args }
}

/** A view's run must not cancel what the thread is waiting for. */
export function checkNotWaiting(previous: RunState | undefined): void {
  if (openInterrupts(previous).length > 0 || pendingCallIds(previous).length > 0)
    throw new Refusal(409, 'thread_busy', 'This thread is waiting for an answer. Give that first.')
}

/**
 * A thread's sessions, for a request that runs beside its runs. It saves only while nobody else
 * has, or may: a session that it opened is otherwise left to its server's timeout.
 */
export function borrowSessions(store: SessionStore, isFree: () => boolean): SessionStore {
  let known = JSON.stringify(store.load())
  return {
    load: () => JSON.parse(known),
    save(sessions) {
      if (!isFree() || JSON.stringify(store.load()) !== known) return
      store.save(sessions)
      known = JSON.stringify(store.load())
    },
  }
}
