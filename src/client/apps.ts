// The requests of MCP Apps. A view never reaches the service: the page asks for it, with the
// token and the metadata that the page has at that moment.
import type { AppCall, AppContent, AppReply, AppResult, AppView } from '../protocol/apps.ts'
import type { Message } from '../protocol/events.ts'
import { toolCallsOf } from '../protocol/transcript.ts'
import type { Chat } from './chat.ts'
import { ChatError } from './errors.ts'
import { threadPath, type SendRequest } from './http.ts'
import { readTurn, type Turn } from './turn.ts'
import type { ChatOptions } from './types.ts'

/** What an app's request needs from the client. */
interface AppHost {
  chat: Chat
  request: SendRequest
  options: ChatOptions & { url: string }
  subscribe(listener: () => void): () => void
  isShown(): boolean
}

/** The views of each chat, so that many results of one tool cost one request. */
const views = new WeakMap<Chat, { key: string; byUri: Map<string, Promise<AppView>> }>()

/** Loads views and makes their calls, for one chat. */
export function appsOf({ chat, request, options, subscribe, isShown }: AppHost) {
  const { store } = chat
  const { threadId, chatKey, persist } = store.state
  const read = readTurn(options)
  if (read instanceof ChatError) throw read
  const turn: Turn = read
  const post = async (path: string, fields: object, signal?: AbortSignal) =>
    (await request(path, { json: { ...fields, context: turn.context }, signal })).json()

  function load({ serverId, resourceUri }: AppContent): Promise<AppView> {
    const key = JSON.stringify([chatKey, turn.context])
    if (views.get(chat)?.key !== key) views.set(chat, { key, byUri: new Map() })
    const { byUri } = views.get(chat)!
    const name = JSON.stringify([serverId, resourceUri])
    let loading = byUri.get(name)
    if (!loading) {
      loading = post('/apps/view', { threadId, serverId, resourceUri }).then((view: AppView) => ({
        ...view,
        sandboxUrl: options.url + view.sandboxUrl,
      }))
      byUri.set(name, loading)
      loading.catch(() => byUri.delete(name))
    }
    return loading
  }

  async function call(appCall: AppCall, signal?: AbortSignal): Promise<AppResult> {
    if (!persist)
      throw new ChatError('not_found', 'In a chat that is not stored, an app only displays.')
    const reply: AppReply = await post(`${threadPath(threadId)}/app-calls`, appCall, signal)
    if (!('needsRun' in reply)) return reply

    // Another call that waited for the same moment may have started its run first.
    do await until(() => store.state.phase.name === 'idle', signal)
    while (store.state.phase.name !== 'idle')
    const known = new Set(appCallIds(store.state.messages))
    const { error } = await chat.submit({ kind: 'app', call: appCall }, turn)
    const id = appCallIds(store.state.messages).find((each) => !known.has(each))
    if (!id) throw error ?? store.state.error ?? new ChatError('stream_cut')
    const findResult = () =>
      store.state.messages.findLast(
        (message) => message.role === 'tool' && message.toolCallId === id,
      )
    await until(findResult, signal)
    return findResult() as AppResult
  }

  /** Resolves once `isMet`. Rejects if the signal aborts or another chat is shown first. */
  function until(isMet: () => unknown, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      function check() {
        const isGone = signal?.aborted || !isShown() || store.state.chatKey !== chatKey
        if (!isGone && !isMet()) return
        unsubscribe()
        signal?.removeEventListener('abort', check)
        if (isGone) reject(new ChatError('disconnected', 'The view is no longer shown.'))
        else resolve()
      }
      const unsubscribe = subscribe(check)
      signal?.addEventListener('abort', check)
      check()
    })
  }

  return { load, call }
}

function appCallIds(messages: Message[]): string[] {
  const calls = messages.flatMap(toolCallsOf)
  return calls.filter(({ metadata }) => metadata?.fromApp).map(({ id }) => id)
}
