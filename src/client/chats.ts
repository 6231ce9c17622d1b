import { computed, shallowRef, watch } from 'vue'
import { inBrowser } from './browser.ts'
import { createChat, type Chat } from './chat.ts'
import type { SendRequest } from './client.ts'
import { returnTo } from './draft.ts'
import type { ChatError } from './errors.ts'
import { randomId, shortHash } from './ids.ts'
import { readChange, type Memory } from './memory.ts'
import { readMetadata } from './metadata.ts'
import { createState } from './state.ts'
import { describeCall, pairCalls } from './tool-calls.ts'
import type { ChatOptions, ChatState, ToolCallInfo } from './types.ts'

interface ChatsHost {
  options(): ChatOptions
  memory: Memory
  request: SendRequest
  onToolResult(call: ToolCallInfo): void
}

/**
 * Each scope's current chat, and the one that the page shows. The others keep running into their
 * own state, so a change of scope neither loses an answer nor mixes two.
 */
export function createChats({ options, memory, request, onToolResult }: ChatsHost) {
  const byPlace = new Map<string, Chat>()
  /** Chats that are only there because their scope had none. */
  const placeholders = new WeakSet<Chat>()
  /** The thread that the application put in place of a scope's own chat, by scope. */
  const imposed = new Map<string, string>()
  const persists = () => options().persist !== false
  const scope = () => String(options().scope ?? '')
  /** Starts the id of each thread of the scope, so that the service can list them. */
  const prefix = () => `${shortHash(scope())}-`
  const ownPlace = () => shortHash(options().url, scope(), persists(), !!options().token)
  const currentPlace = () => ownPlace() + (imposed.has(scope()) ? '+' : '')
  const current = shallowRef(create())
  /** Shown in place of every chat, while nobody can say that they are the token's owner's. */
  const cover = shallowRef<ChatState>()

  function create(threadId?: string): Chat {
    const [place, idPrefix, persist] = [currentPlace(), prefix(), persists()]
    const isImposed = imposed.has(scope())
    const state = createState(threadId ?? idPrefix + randomId())
    const isShown = () => current.value === chat && !cover.value
    const chat: Chat = createChat(state, {
      persist,
      request,
      metadata: () => readMetadata(options().metadata),
      tools: () => options().tools ?? [],
      whenShown: async () =>
        isShown() || new Promise((resolve) => watch(isShown, resolve, { once: true })),
      onRunStarted: () => persist && memory.rememberThread(place, state.threadId),
      onThreadMissing() {
        Object.assign(state, { messages: [], interrupts: [], notices: [] })
        // It was deleted, or is another owner's. An id that the application chose stays.
        if (isImposed || !state.threadId.startsWith(idPrefix)) return
        state.threadId = idPrefix + randomId()
        memory.rememberThread(place, '')
      },
      onToolResult(toolCallId) {
        const { latest, results } = pairCalls(state.messages)
        const call = latest.get(toolCallId)
        if (call && isShown()) onToolResult(describeCall(call, results.get(call)))
      },
    })
    return chat
  }

  function open(threadId?: string): Chat {
    const chat = create(threadId)
    byPlace.get(currentPlace())?.close()
    byPlace.set(currentPlace(), chat)
    current.value = chat
    if (threadId && persists() && inBrowser()) void chat.follow()
    return chat
  }

  /** Shows the scope's current chat, after making that `threadId` if one is given. */
  function show(threadId = imposed.get(scope())) {
    const chat = byPlace.get(currentPlace())
    if (chat && (!threadId || threadId === chat.state.threadId)) return void (current.value = chat)
    const wanted = threadId ?? (persists() ? memory.recallThread(currentPlace()) : undefined)
    if (wanted) open(wanted)
    else placeholders.add(open())
  }

  /** Without a thread, the scope's own chat returns. */
  function impose(threadId?: string | null) {
    const isOwn = threadId === byPlace.get(ownPlace())?.state.threadId
    if (threadId && !isOwn) imposed.set(scope(), threadId)
    else dropImposed()
  }

  function dropImposed() {
    if (!imposed.has(scope())) return
    byPlace.get(currentPlace())?.close()
    byPlace.delete(currentPlace())
    imposed.delete(scope())
  }

  /** The user's own choice of chat, which a reload keeps. */
  function choose(threadId?: string) {
    if (threadId && threadId === imposed.get(scope())) return
    dropImposed()
    if (threadId) show(threadId)
    else open()
    if (persists()) memory.rememberThread(currentPlace(), threadId ?? '')
  }

  function closeAll() {
    for (const chat of byPlace.values()) chat.close()
    byPlace.clear()
    cover.value = undefined
  }

  function hide(error: ChatError) {
    cover.value ??= createState('')
    cover.value.error = error
  }

  function reveal({ keepDraft }: { keepDraft: boolean }) {
    if (cover.value && keepDraft) returnTo(current.value.state.draft, cover.value.draft)
    cover.value = undefined
  }

  /** Loads a thread again, wherever this page holds it. */
  function refresh(threadId: string) {
    for (const chat of byPlace.values()) {
      if (chat.persist && chat.state.threadId === threadId) void chat.follow()
    }
  }

  function onDeleted(threadId: string) {
    if (threadId === current.value.state.threadId) choose()
    refresh(threadId)
    // No scope has this place: the entry only tells other tabs.
    memory.rememberThread('deleted', threadId)
  }

  function onOtherTab(event: StorageEvent) {
    const change = readChange(event)
    if (change?.forgot) {
      closeAll()
      imposed.clear()
      open()
    }
    if (!change?.threadId) return
    const chat = byPlace.get(change.place)
    if (chat && placeholders.has(chat) && chat.state.messages.length === 0) {
      chat.state.threadId = change.threadId
    }
    refresh(change.threadId)
  }

  return {
    current,
    shown: computed(() => cover.value ?? current.value.state),
    isHidden: () => !!cover.value,
    prefix,
    show,
    impose,
    choose,
    hide,
    reveal,
    closeAll,
    forgetImposed: () => imposed.clear(),
    onDeleted,
    onOtherTab,
  }
}
