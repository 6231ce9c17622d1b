import { createChat, type Chat } from './chat.ts'
import type { SendRequest } from './http.ts'
import { randomId, shortHash } from './ids.ts'
import type { Owner } from './owners.ts'
import { reduce } from './reducer.ts'
import { emptyChat, type ChatState } from './state.ts'
import type { BrowserStorage } from './storage.ts'
import { readTurn } from './turn.ts'
import type { ChatOptions, ToolCallInfo } from './types.ts'

/** What the chats need from the client. */
export interface ChatsHost {
  url: string
  storage: BrowserStorage
  options(): ChatOptions
  owner(): Owner
  requestAs(owner: Owner): SendRequest
  /** Whether chats are to load by themselves when they are shown. */
  isConnected(): boolean
  isDisconnected(): boolean
  onChange(): void
  onToolResult(call: ToolCallInfo): void
}

/** The part of the options that picks a chat. Each owner has one chat at each place. */
export interface Place {
  scope: string
  persist: boolean
  /** The thread that the page put in place of the scope's own chat. */
  threadId?: string
}

interface Address {
  owner: Owner
  place: Place
}

interface Entry extends Address {
  chat: Chat
  /** Called when the chat is next shown. */
  waiting: (() => void)[]
  /** Where its draft was last saved, which changes once the service has named its owner. */
  draftKey: string
}

/** Starts the id of each thread of a scope, so that the service can list them. */
export const threadPrefix = ({ scope }: Place) => `${shortHash(scope)}-`

/**
 * The chats of every owner and scope that the page has had, of which it shows one. An answer in
 * another scope goes on into its own chat, so a change of scope neither loses it nor mixes two.
 */
export function createChats(host: ChatsHost) {
  const { storage } = host
  const entries: Entry[] = []
  /** The thread that the page put in place of a scope's own chat, by scope. */
  const imposed = new Map<string, string>()
  let shown: Entry | undefined
  let isClosed = false

  const isActive = (owner: Owner) => owner === host.owner() && !isClosed && !host.isDisconnected()
  const isShown = (entry: Entry) => entry === shown && isActive(entry.owner)
  const newThreadId = (place: Place) => place.threadId ?? threadPrefix(place) + randomId()
  const ofOwner = (owner: Owner) => entries.filter((entry) => entry.owner === owner)

  function currentPlace(): Place {
    const { scope: given, persist } = host.options()
    const scope = String(given ?? '')
    return { scope, persist: persist !== false, threadId: imposed.get(scope) }
  }

  /** A digest, so that storage does not spell out the scope. */
  function threadKey({ owner, place: { scope, persist, threadId } }: Address) {
    const key = shortHash(host.url, scope, persist, owner.fingerprint !== '')
    return (owner.id ?? threadId) ? shortHash(key, owner.id, threadId) : key
  }

  function entryAt(place: Place, owner = host.owner()): Entry {
    const isSame = ({ place: { scope, persist, threadId } }: Entry) =>
      scope === place.scope && persist === place.persist && threadId === place.threadId
    return ofOwner(owner).find(isSame) ?? add(place, owner)
  }

  // The service guards threads. Nothing guards a draft, so it never has a key without an owner.
  const draftKeyOf = (at: Address) =>
    shortHash('draft', threadKey(at), at.owner.id ?? at.owner.fingerprint)

  function add(place: Place, owner: Owner): Entry {
    const { persist } = place
    const draftKey = draftKeyOf({ owner, place })
    const known = place.threadId ?? (persist && storage.recallThread(threadKey({ owner, place })))
    const state = {
      ...emptyChat(known || newThreadId(place), randomId(), persist),
      ...storage.recallDraft(draftKey),
      hasThread: persist && !!known,
    }
    const chat = createChat(state, {
      request: host.requestAs(owner),
      readTurn: () => readTurn(host.options()),
      tools: () => host.options().tools ?? [],
      isActive: () => isActive(owner),
      isShown: () => isShown(entry),
      whenShown: () => new Promise((resolve) => entry.waiting.push(resolve)),
      onToolResult: host.onToolResult,
      onThreadChanged: () => announce(entry),
      onThreadMissing: () => onMissing(entry),
      onChange: (before) => onChange(entry, before),
    })
    const entry: Entry = { owner, place, chat, draftKey, waiting: [] }
    entries.push(entry)
    keepThread(entry)
    return entry
  }

  function onChange(entry: Entry, before: ChatState) {
    if (isClosed) return
    const { state } = entry.chat.store
    const changed = (...fields: (keyof ChatState)[]) =>
      fields.some((field) => state[field] !== before[field])
    if (changed('draft', 'unsent', 'phase')) keepDraft(entry)
    if (changed('threadId', 'hasThread')) keepThread(entry)
    if (entry === shown) host.onChange()
  }

  /** Saves the draft as it would be if the page closed now, with any message that is on its way. */
  function keepDraft({ chat, draftKey }: Entry) {
    storage.keepDraft(draftKey, reduce(chat.store.state, { type: 'settle' }))
  }

  function keepThread(entry: Entry) {
    const { hasThread, threadId } = entry.chat.store.state
    if (hasThread) storage.keepThread(threadKey(entry), threadId)
  }

  function announce(entry: Entry) {
    const { persist, hasThread, threadId } = entry.chat.store.state
    if (persist && !isClosed) storage.announceThread(threadKey(entry), hasThread ? threadId : '')
  }

  /** The thread was deleted, or is another owner's. An id that the page chose stays. */
  function onMissing(entry: Entry) {
    const { state, dispatch } = entry.chat.store
    const isOwnId = !entry.place.threadId && state.threadId.startsWith(threadPrefix(entry.place))
    const isReplaced = isOwnId && state.unsent?.kind !== 'message'
    dispatch({ type: 'missing', threadId: isReplaced ? newThreadId(entry.place) : state.threadId })
    if (isReplaced) announce(entry)
  }

  /** Fetches what a chat has missed, if the service may have its thread. */
  function refresh({ chat, place }: Entry) {
    if (host.isConnected() && (chat.store.state.hasThread || place.threadId)) void chat.refresh()
  }

  /** Shows the chat that the options and the token pick. `force` treats it as newly shown. */
  function show(force = false) {
    const entry = entryAt(currentPlace())
    if (entry === shown && !force) return
    shown = entry
    refresh(entry)
    host.onChange()
    if (!isShown(entry)) return
    for (const resume of entry.waiting.splice(0)) resume()
    entry.chat.reportResults()
  }

  /** Puts a thread in place of the scope's own chat. Without one, that chat returns. */
  function impose(threadId?: string | null) {
    const place = { ...currentPlace(), threadId: undefined }
    const isOwn = threadId && threadId === entryAt(place).chat.store.state.threadId
    if (threadId && !isOwn) imposed.set(place.scope, threadId)
    else imposed.delete(place.scope)
  }

  /** The user's own choice of a stored chat, or of a new one. A reload keeps it. */
  function choose({ threadId: imposedId, ...ownPlace }: Place, threadId?: string) {
    if (threadId && threadId === imposedId) return
    imposed.delete(ownPlace.scope)
    const entry = entryAt(ownPlace)
    const isOther = threadId !== entry.chat.store.state.threadId
    if (isOther) entry.chat.open(threadId ?? newThreadId(ownPlace), ownPlace.persist && !!threadId)
    announce(entry)
    show(isOther && entry === shown)
  }

  /** Another tab, or this one, has changed or erased a thread. */
  function onThreadChanged(threadId: string, key?: string) {
    for (const entry of ofOwner(host.owner())) {
      const { chat } = entry
      const { hasThread, persist } = chat.store.state
      // A tab that has no chat of its own yet shows the one that another tab begins.
      if (persist && !hasThread && key === threadKey(entry) && !storage.hasOwnThread(key))
        chat.open(threadId, true)
      if (chat.store.state.threadId === threadId) void chat.refresh()
    }
  }

  return {
    current: () => (shown ?? entryAt(currentPlace())).chat,
    at: (place: Place, owner?: Owner) => entryAt(place, owner).chat,
    currentPlace,
    show,
    impose,
    choose,
    onThreadChanged,
    refreshShown: () => shown && refresh(shown),

    /** Takes an erased thread out of this page, and tells other tabs. */
    onDeleted(threadId: string) {
      if (threadId === shown?.chat.store.state.threadId) choose(currentPlace())
      onThreadChanged(threadId)
      // No chat has this key: the entry only tells other tabs.
      storage.announceThread('deleted', threadId)
    },

    /** Stops the work of one owner's chats, or of all. */
    suspend(owner?: Owner) {
      for (const { chat } of owner ? ofOwner(owner) : entries) chat.suspend()
    },

    /** Gives one owner's drafts to another. */
    handOver(from: Owner, to: Owner) {
      // This brings in a draft from before a reload.
      entryAt(currentPlace(), from)
      for (const { chat, place } of ofOwner(from)) chat.handOver(entryAt(place, to).chat)
    },

    /** Moves what is stored for an owner's chats to the keys that go with the owner's id. */
    rekey(owner: Owner) {
      for (const entry of ofOwner(owner)) {
        const draftKey = draftKeyOf(entry)
        if (draftKey === entry.draftKey) continue
        storage.dropDraft(entry.draftKey)
        entry.draftKey = draftKey
        keepDraft(entry)
        const threadId = storage.recallThread(threadKey(entry))
        if (entry.chat.store.state.hasThread) announce(entry)
        else if (threadId) onThreadChanged(threadId, threadKey(entry))
      }
    },

    /** Ends every chat. Nothing more is stored for them. */
    close() {
      isClosed = true
      for (const { chat } of entries) chat.cancel()
    },
  }
}
