import { computed, getCurrentScope, onScopeDispose } from 'vue'
import { inBrowser } from './browser.ts'
import { createChats } from './chats.ts'
import { createClient, threadPath } from './client.ts'
import { returnTo, takeFrom } from './draft.ts'
import { ignore } from './errors.ts'
import { createMemory } from './memory.ts'
import type { ChatOptions, ChatService, ChatState, Draft, ToolCallInfo } from './types.ts'
import { untracked } from './untracked.ts'

let pageService: ChatService | undefined

/** The page's one service. On a server each call gets its own, so requests share nothing. */
export function useChatService(): ChatService {
  if (!inBrowser()) return createChatService()
  return (pageService ??= createChatService())
}

/** A service of its own, for a second chat in the page. */
export function createChatService(defaultUrl = ''): ChatService {
  let settings: ChatOptions & { url: string } = { url: defaultUrl }
  const options = () => settings
  const listeners = new Set<(call: ToolCallInfo) => void>()
  const memory = createMemory()
  const { request, owner } = createClient({
    options,
    memory,
    onUnknownOwner: (error) => chats.hide(error),
    onKnownOwner: (isThatToken) => chats.reveal({ keepDraft: isThatToken }),
    onOtherOwner() {
      chats.closeAll()
      chats.show()
    },
  })
  const chats = createChats({
    options,
    memory,
    request,
    // A listener that throws, or calls the service, must not disturb the stream.
    onToolResult: (call) => listeners.forEach((listener) => queueMicrotask(() => listener(call))),
  })
  const chat = () => chats.current.value
  const view = <Key extends keyof ChatState>(key: Key) => computed(() => chats.shown.value[key])

  function configure(given: ChatOptions) {
    const { threadId, ...next } = { ...settings, metadata: undefined, ...given }
    const url = (next.url ?? defaultUrl).trim().replace(/\/*(\/agent)?\/*$/, '')
    if (url !== settings.url) forgetOwner()
    settings = { ...next, url }
    if ('threadId' in given) chats.impose(threadId)
    owner.check()
    connect()
    // A new token may mend a failed load.
    if (given.token) void chat().catchUp()
  }

  function forgetOwner() {
    chats.closeAll()
    owner.forget()
  }

  function onOnline() {
    owner.check()
    void chat().catchUp()
  }

  function connect() {
    chats.show()
    if (!inBrowser()) return
    addEventListener('storage', chats.onOtherTab)
    addEventListener('online', onOnline)
  }

  function disconnect() {
    removeEventListener('storage', chats.onOtherTab)
    removeEventListener('online', onOnline)
  }

  async function send(text: string, images: Draft['images'] = []) {
    connect()
    const [before, message] = [settings, { text, images }]
    if (chats.isHidden()) {
      const { draft } = chats.shown.value
      takeFrom(draft, message)
      await owner.identify().catch((thrown: unknown) => {
        returnTo(draft, message)
        throw thrown
      })
      if (settings !== before) return
    }
    const changes = owner.changes()
    if (await chat().send(message)) return
    // If its own token turned out to be a new user's, the message belongs in that user's chat.
    if (owner.changes() > changes && settings === before) await chat().send(message)
  }

  async function retry() {
    if (chats.isHidden()) {
      await owner.identify()
      if (!chat().state.error) return
    }
    await chat().retry()
  }

  const { initialize, ...methods } = untracked({
    initialize: configure,
    connect,
    disconnect,
    send,
    stop: () => chat().stop(),
    retry: () => retry().catch(ignore),
    respond: (id: string, payload?: unknown) => chat().respond(id, payload).catch(ignore),
    newChat: () => chats.choose(),
    openChat: chats.choose,
    async listChats(cursor?: string) {
      const query = new URLSearchParams({ prefix: chats.prefix(), ...(cursor && { cursor }) })
      return (await request(`/threads?${query}`)).json()
    },
    async deleteChat(threadId: string) {
      await request(threadPath(threadId), { method: 'DELETE' })
      chats.onDeleted(threadId)
    },
    reset() {
      const { url, persist } = settings
      forgetOwner()
      chats.forgetImposed()
      memory.forgetAll()
      settings = { url, persist }
      configure({})
    },
  })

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
    ...methods,
    // Copied out here, so that a calling effect does follow a reactive object of options.
    initialize: (given) => initialize({ ...given }),
    onToolResult(listener) {
      const stopListening = () => void listeners.delete(listener)
      listeners.add(listener)
      if (getCurrentScope()) onScopeDispose(stopListening)
      return stopListening
    },
  }
}
