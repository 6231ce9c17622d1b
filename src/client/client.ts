import {
  choose,
  deleteChat,
  edit,
  listChats,
  renameChat,
  requestAsOwner,
  retry,
  send,
  stop,
} from './actions.ts'
import { inBrowser } from './browser.ts'
import { connectAccount, disconnectAccount, getConnection, listConnections } from './connections.ts'
import { ignore } from './errors.ts'
import { loadMedia } from './media.ts'
import { createSession } from './session.ts'
import { toSnapshot, type ChatState } from './state.ts'
import { openStorage, readTabNews } from './storage.ts'
import type { ChatClient, ChatOptions, ChatSnapshot, ToolCallInfo } from './types.ts'
import { warm } from './warm.ts'

/** What a binding knows of the place where its client lives. */
interface Environment {
  /** The service's address if `url` is not given. */
  defaultUrl?: string
  /** While this is false, the client does not connect: on a server, say, or in a removed element. */
  canConnect?(): boolean
}

/**
 * Makes a chat client.
 *
 * @param options Passed to `initialize()`. Without them, the client does nothing until you call that.
 * @example
 * ```ts
 * const chat = createChatClient({ url: 'https://assistant.example.com', token: getToken })
 * const unsubscribe = chat.subscribe(() => render(chat.getSnapshot()))
 * await chat.send('Hello')
 * ```
 */
export function createChatClient(options?: ChatOptions): ChatClient {
  const client = createClient({})
  if (options) client.initialize(options)
  return client
}

/** A client for one of this package's bindings. */
export function createClient({
  defaultUrl = '',
  canConnect = () => true,
}: Environment): ChatClient {
  const storage = openStorage()
  const subscribers = new Set<() => void>()
  const resultListeners = new Set<(call: ToolCallInfo) => void>()
  let options: ChatOptions & { url: string } = { url: defaultUrl }
  let connection: 'new' | 'connected' | 'disconnected' = 'new'
  /** The browser's session when this client stopped listening for a sign-out. */
  let lastSession: string | undefined
  let tokenSetAt = 0
  let session = openSession()
  let cached: { state: ChatState; snapshot: ChatSnapshot } | undefined

  function notify() {
    subscribers.forEach(callSafely)
  }

  function openSession() {
    return createSession({
      url: options.url,
      storage,
      options: () => options,
      isConnected: () => connection === 'connected',
      isDisconnected: () => connection === 'disconnected',
      onChange: notify,
      // Later, so that a listener which calls the client does not find it in mid-change.
      onToolResult: (call) =>
        resultListeners.forEach((listener) => queueMicrotask(() => listener(call))),
    })
  }

  /** Drops every owner and chat, and starts again with these options. */
  function restart(next: typeof options, forget?: () => void) {
    session.close()
    forget?.()
    options = next
    session = openSession()
  }

  function getSnapshot() {
    const { state } = session.chats.current().store
    const label = options.scopeLabel || undefined
    if (cached?.state !== state || cached.snapshot.scopeLabel !== label)
      cached = { state, snapshot: toSnapshot(state, label) }
    return cached.snapshot
  }

  function initialize(given: ChatOptions = {}) {
    noticeMissedSignOut()
    const { threadId, ...rest } = { ...options, metadata: undefined, ...given }
    const next = { ...rest, url: (rest.url ?? defaultUrl).trim().replace(/\/*(\/agent)?\/*$/, '') }
    // The last record's name must not stand on this one's approvals.
    if (`${next.scope ?? ''}` !== `${options.scope ?? ''}`) next.scopeLabel = given.scopeLabel
    const hasNewLabel = next.scopeLabel !== options.scopeLabel
    if (next.token !== options.token) tokenSetAt = Date.now()
    if (next.url !== options.url) restart(next)
    options = next
    if ('threadId' in given) session.chats.impose(threadId)
    update()
    if (hasNewLabel) notify()
  }

  /** Shows the chat that the options now pick, and connects if it can. */
  function update() {
    const isNewlyConnected = connection !== 'connected' && canConnect()
    if (isNewlyConnected) listen('connected')
    const { owners, chats } = session
    // Rendering on a server asks neither the application for a token nor the service about one.
    const isFirstFunction = typeof options.token === 'function' && owners.current() === owners.guest
    if (connection === 'connected' || (connection === 'new' && !isFirstFunction))
      void session.check()
    chats.show(isNewlyConnected)
  }

  function connect() {
    noticeMissedSignOut()
    if (connection !== 'connected' && canConnect()) update()
  }

  function disconnect() {
    if (connection === 'disconnected') return
    listen('disconnected')
    session.chats.suspend()
    markSession()
  }

  const onPageEvent = {
    storage(event: Event) {
      const news = readTabNews(event as StorageEvent)
      if (news && 'key' in news) session.chats.onThreadChanged(news.threadId, news.key)
      // A token that this page was given since then is the next user's.
      else if (news) onSignedOut(tokenSetAt > news.signedOutAt)
    },
    online: catchUp,
    focus: catchUp,
    visibilitychange: () => document.hidden || catchUp(),
    // A page in the back-forward cache hears no events.
    pagehide: markSession,
    pageshow: noticeMissedSignOut,
  }

  function listen(next: 'connected' | 'disconnected') {
    connection = next
    lastSession = undefined
    if (!inBrowser()) return
    const change = next === 'connected' ? addEventListener : removeEventListener
    for (const [name, listener] of Object.entries(onPageEvent)) change(name, listener)
  }

  function catchUp() {
    session.identify().catch(ignore)
    session.chats.refreshShown()
  }

  function markSession() {
    lastSession = storage.markSession()
  }

  function noticeMissedSignOut() {
    const hasEnded = storage.hasEnded(lastSession)
    lastSession = undefined
    if (hasEnded) onSignedOut(false)
    if (connection === 'disconnected') markSession()
  }

  /** The page still shows what it did, so its scope, metadata and tools stay. */
  function onSignedOut(keepToken: boolean) {
    restart({ ...options, token: keepToken ? options.token : undefined }, storage.clearTab)
    void session.check()
    session.chats.show()
  }

  function reset() {
    const { url, persist } = options
    lastSession = undefined
    restart({ url, persist }, storage.signOut)
    update()
  }

  /** The session, for a method that talks to the service. */
  function connected() {
    connect()
    return session
  }

  /** For the chat that is shown now. Most chats have no app, so the code is fetched on first need. */
  async function forApps() {
    const { chats, owners, requestAs } = connected()
    const [chat, request] = [chats.current(), requestAs(owners.current())]
    const host = {
      chat,
      request,
      options,
      subscribe: (listener: () => void) => addTo(subscribers, listener),
      isShown: () => session.chats.current() === chat,
    }
    return (await import('./apps.ts')).appsOf(host)
  }

  return {
    getSnapshot,
    subscribe: (listener) => addTo(subscribers, listener),
    onToolResult: (listener) => addTo(resultListeners, listener),
    initialize,
    setToken: (token) => initialize({ metadata: options.metadata, token }),
    setDraft(changes) {
      const chat = session.chats.current()
      chat.set({ draft: { ...chat.store.state.draft, ...changes } })
    },
    connect,
    disconnect,
    reset,
    warm: () => warm(session).catch(ignore),
    send: (text, images = []) => send(connected(), { text, images }),
    edit: (messageId, text, images) => edit(connected(), messageId, text, images),
    stop: () => stop(session),
    retry: () => retry(connected()).catch(ignore),
    respond: (id, payload) => connected().chats.current().respond(id, payload),
    newChat: () => choose(session),
    openChat: (threadId) => choose(connected(), threadId),
    rate: (...rating) =>
      connected()
        .chats.current()
        .rate(...rating),
    listChats: (cursor, search) => listChats(connected(), cursor, search),
    renameChat: (threadId, title) => renameChat(connected(), threadId, title),
    deleteChat: (threadId) => deleteChat(connected(), threadId),
    loadMedia: (part) => loadMedia(part, session.requestAs(session.owners.current())),
    loadApp: (app) => forApps().then((apps) => apps.load(app)),
    callFromApp: (call, signal) => forApps().then((apps) => apps.call(call, signal)),
    listConnections: () => listConnections(connected().requestAs()),
    connectAccount: (server) => connectAccount(requestAsOwner(connected()), server),
    getConnection: (server) => getConnection(requestAsOwner(connected()), server),
    disconnectAccount: (server) => disconnectAccount(requestAsOwner(connected()), server),
  }
}

function addTo<Listener>(listeners: Set<Listener>, listener: Listener) {
  listeners.add(listener)
  return () => void listeners.delete(listener)
}

/** A subscriber that throws must not disturb the stream, so its error is thrown apart. */
function callSafely(subscriber: () => void) {
  try {
    subscriber()
  } catch (thrown) {
    queueMicrotask(() => {
      throw thrown
    })
  }
}
