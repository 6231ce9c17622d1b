import { computed, getCurrentScope, onScopeDispose } from 'vue'
import { inBrowser } from './browser.ts'
import { createChats } from './chats.ts'
import { createClient, threadPath } from './client.ts'
import { ignore } from './errors.ts'
import { createMemory } from './memory.ts'
import type { ChatOptions, ChatService, ChatState, ToolCallInfo } from './types.ts'

let pageService: ChatService | undefined

/** The page's one service. On a server each call gets its own, so requests share nothing. */
export function useChatService(): ChatService {
  if (!inBrowser()) return createChatService()
  return (pageService ??= createChatService())
}

/** A service of its own, for a second chat in the page. */
export function createChatService(defaultUrl = ''): ChatService {
  let settings: ChatOptions & { url: string } = { url: defaultUrl }
  let ownerChanges = 0
  const options = () => settings
  const listeners = new Set<(call: ToolCallInfo) => void>()
  const memory = createMemory()
  const client = createClient({
    options,
    memory,
    storedThreadId: () => chats.storedThreadId(),
    onOwnerChange() {
      ownerChanges++
      chats.changeOwner()
    },
  })
  const { request } = client
  const chats = createChats({
    options,
    memory,
    request,
    // A listener that throws, or calls the service, must not disturb the stream.
    onToolResult: (call) => listeners.forEach((listener) => queueMicrotask(() => listener(call))),
  })
  const chat = () => chats.current.value
  const view = <Key extends keyof ChatState>(key: Key) => computed(() => chat().state[key])

  function initialize({ threadId, metadata, ...given }: ChatOptions = {}) {
    const before = options()
    const next = { ...before, ...given, metadata }
    const url = (next.url ?? defaultUrl).trim().replace(/\/*(\/agent)?\/*$/, '')
    settings = { ...next, url }
    if (url !== before.url) chats.closeAll()
    client.checkOwner()
    chats.show(threadId)
    connect()
    // A new token may mend a failed load. Deferred, so that a calling effect tracks no status.
    if (given.token) queueMicrotask(chats.catchUp)
  }

  function connect() {
    chats.show()
    if (!inBrowser()) return
    addEventListener('storage', chats.onOtherTab)
    addEventListener('online', chats.catchUp)
  }

  function disconnect() {
    removeEventListener('storage', chats.onOtherTab)
    removeEventListener('online', chats.catchUp)
  }

  return {
    threadId: view('threadId'),
    messages: view('messages'),
    status: view('status'),
    error: view('error'),
    interrupts: view('interrupts'),
    progress: view('progress'),
    notices: view('notices'),
    draft: view('draft'),
    persist: computed(() => chat().persist),
    initialize,
    connect,
    disconnect,
    async send(text, images) {
      connect()
      const before = { settings, ownerChanges }
      if (await chat().send(text, images)) return
      // If its own token turned out to be a new user's, the message belongs in that user's chat.
      const isNewUser = ownerChanges > before.ownerChanges && settings === before.settings
      if (isNewUser) await chat().send(text, images)
    },
    stop: () => chat().stop(),
    retry: () => chat().retry().catch(ignore),
    respond: (interruptId, payload) => chat().respond(interruptId, payload).catch(ignore),
    newChat: () => chats.choose(),
    openChat: chats.choose,
    async listChats(cursor) {
      const query = new URLSearchParams({ prefix: chats.prefix(), ...(cursor && { cursor }) })
      return (await request(`/threads?${query}`)).json()
    },
    async deleteChat(threadId) {
      await request(threadPath(threadId), { method: 'DELETE' })
      if (threadId === chat().state.threadId) chats.choose()
    },
    reset() {
      const { url, persist } = options()
      chats.closeAll()
      memory.forgetAll()
      settings = { url, persist }
      initialize()
    },
    onToolResult(listener) {
      const stopListening = () => void listeners.delete(listener)
      listeners.add(listener)
      if (getCurrentScope()) onScopeDispose(stopListening)
      return stopListening
    },
  }
}
