import { shallowRef, watch } from 'vue'
import { inBrowser } from './browser.ts'
import { createChat, type Chat } from './chat.ts'
import type { SendRequest } from './client.ts'
import { randomId, shortHash } from './ids.ts'
import { readChange, type Memory } from './memory.ts'
import { readMetadata } from './metadata.ts'
import { createState } from './state.ts'
import { describeCall, pairCalls } from './tool-calls.ts'
import type { ChatOptions, ToolCallInfo } from './types.ts'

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
  const persists = () => options().persist !== false
  const scope = () => String(options().scope ?? '')
  /** Starts the id of each thread of the scope, so that the service can list them. */
  const prefix = () => `${shortHash(scope())}-`
  const currentPlace = () => shortHash(options().url, scope(), persists(), !!options().token)
  const current = shallowRef(create())

  function create(threadId?: string): Chat {
    const [place, idPrefix, persist] = [currentPlace(), prefix(), persists()]
    const state = createState(threadId ?? idPrefix + randomId())
    const isShown = () => current.value === chat
    const chat: Chat = createChat(state, {
      persist,
      request,
      metadata: () => readMetadata(options().metadata),
      tools: () => options().tools ?? [],
      whenShown: async () =>
        isShown() || new Promise((resolve) => watch(isShown, resolve, { once: true })),
      onRunStarted: () => persist && memory.rememberThread(place, state.threadId),
      onThreadMissing() {
        state.messages = []
        // It was deleted, or is another owner's. An id that the application chose stays.
        if (!state.threadId.startsWith(idPrefix)) return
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
  function show(threadId?: string) {
    const chat = byPlace.get(currentPlace())
    if (chat && (!threadId || threadId === chat.state.threadId)) return void (current.value = chat)
    const wanted = threadId ?? (persists() ? memory.recallThread(currentPlace()) : undefined)
    if (wanted) open(wanted)
    else placeholders.add(open())
  }

  /** The user's own choice of chat, which a reload keeps. */
  function choose(threadId?: string) {
    if (threadId) show(threadId)
    else open()
    if (persists()) memory.rememberThread(currentPlace(), threadId ?? '')
  }

  function closeAll() {
    for (const chat of byPlace.values()) chat.close()
    byPlace.clear()
  }

  /** Drops all that is shown, and asks the service what the new owner may see. */
  function changeOwner() {
    const threadId = byPlace.get(currentPlace())?.state.threadId
    closeAll()
    show(threadId?.startsWith(prefix()) ? undefined : threadId)
  }

  function onOtherTab(event: StorageEvent) {
    const change = readChange(event)
    if (change?.forgot) {
      closeAll()
      open()
    }
    const chat = change && byPlace.get(change.place)
    if (!chat || !change.threadId) return
    const { state } = chat
    if (placeholders.has(chat) && state.messages.length === 0) state.threadId = change.threadId
    if (state.threadId === change.threadId) void chat.follow()
  }

  /** Tries again for a chat that could not be loaded or followed. */
  function catchUp() {
    const { state, trouble, follow } = current.value
    if (trouble.behind && state.status === 'idle') void follow()
  }

  function storedThreadId() {
    if (!persists()) return undefined
    return [...byPlace.values()].find(isStored)?.state.threadId
  }

  return {
    current,
    prefix,
    show,
    choose,
    closeAll,
    changeOwner,
    onOtherTab,
    catchUp,
    storedThreadId,
  }
}

function isStored({ state, trouble }: Chat): boolean {
  return state.messages.length > (trouble.refused?.added.length ?? 0)
}
