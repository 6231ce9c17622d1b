import { inBrowser } from './browser.ts'
import { randomId } from './ids.ts'
import { isTyped, type ChatState } from './state.ts'
import type { Attachment } from './types.ts'

const PREFIX = 'backchannel:'
const SIGN_OUT = 'sign-out'
const SESSION = 'session'
const OWNER = 'owner'
const ATTACHMENTS = 'attachments'
/** Attachments are saved only within this total, which leaves the page most of its storage. */
const MAX_TAB_CHARS = 2_000_000

/** What a chat keeps of the user's typing. */
export type SavedDraft = Pick<ChatState, 'draft' | 'unsent'>

/** What another tab did: it signed out at some time, or it changed the thread that it has under a key. */
export type TabNews = { signedOutAt: number } | { key: string; threadId: string }

/** All that the browser keeps. It holds no sent message, token or metadata. */
export type BrowserStorage = ReturnType<typeof createStorage>

let pageStorage: BrowserStorage | undefined

/** The page's storage. On a server each client gets its own, in memory. */
export const openStorage = () => (inBrowser() ? (pageStorage ??= createStorage()) : createStorage())

function createStorage() {
  const shared = createArea('localStorage')
  const tab = createArea('sessionStorage')
  /** With all their attachments, even those that are too large to save. */
  const drafts = new Map<string, SavedDraft>()

  function clearTab() {
    tab.clear()
    drafts.clear()
  }

  const hasEnded = (session?: string | null) => !!session && session !== shared.get(SESSION)

  /** A tab that was away from the site, or had no client, has not heard of a sign-out. */
  function readTab(key: string) {
    if (hasEnded(tab.get(SESSION))) clearTab()
    return tab.get(key)
  }

  function setInBoth(key: string, value: string) {
    tab.set(key, value)
    // The random part makes every write a change, which is how other tabs hear of it.
    shared.set(key, `${randomId()} ${value}`)
  }

  /** This tab's own value comes first. A new tab starts from the latest of any. */
  const getFromEither = (key: string) => readTab(key) ?? valueOf(shared.get(key))

  function readJson<Value>(key: string, revive?: (name: string, value: unknown) => unknown) {
    const json = readTab(key)
    return json ? (JSON.parse(json, revive) as Value) : undefined
  }

  /** Apart from the text, so that they are not written again with each key that is typed. */
  function keepAttachments(key: string, images: Attachment[]) {
    const before = drafts.get(key)?.draft.images
    if (before?.length === images.length && before.every((each, at) => each === images[at])) return
    tab.set(ATTACHMENTS + key, undefined)
    const json = images.length > 0 && JSON.stringify(images)
    if (json && tab.size() + json.length <= MAX_TAB_CHARS) tab.set(ATTACHMENTS + key, json)
  }

  return {
    clientKey: (service: string) => shared.ensure(service),

    /** The current thread under a key, or an empty string for a new chat. */
    recallThread: getFromEither,
    /** Whether this tab has chosen a thread under a key, or a new chat. */
    hasOwnThread: (key: string) => readTab(key) != null,
    /** Keeps a thread for this tab's next load. */
    keepThread: tab.set,
    /** Also tells other tabs, and makes it the thread that a new tab opens. */
    announceThread: setInBoth,

    recallOwner: (service: string) => getFromEither(OWNER + service)?.split(' '),
    keepOwner: (service: string, id: string, fingerprint: string) =>
      setInBoth(OWNER + service, `${id} ${fingerprint}`),

    recallDraft(key: string): SavedDraft | undefined {
      if (!readTab(key) || drafts.has(key)) return drafts.get(key)
      const images = readJson<Attachment[]>(ATTACHMENTS + key) ?? []
      return readJson(key, (name, value) =>
        name === 'images' ? (value as number[]).flatMap((index) => images[index] ?? []) : value,
      )
    },
    keepDraft(key: string, { draft, unsent }: SavedDraft) {
      const saved = { draft, unsent: isTyped(unsent) ? unsent : undefined }
      keepAttachments(key, draft.images)
      drafts.set(key, saved)
      const withIndexes = (name: string, value: unknown) =>
        name === 'images'
          ? (value as Attachment[]).map((each) => draft.images.indexOf(each))
          : value
      const isEmpty = !draft.text && draft.images.length === 0
      tab.set(key, isEmpty ? undefined : JSON.stringify(saved, withIndexes))
    },
    dropDraft(key: string) {
      keepAttachments(key, [])
      drafts.delete(key)
      tab.set(key, undefined)
    },

    /** What the user has entered outside the composer, as in a form. */
    recallEntry: <Value>(key: string) => readJson<Value>(key),
    /** `undefined` forgets it. */
    keepEntry: (key: string, value: unknown) => tab.set(key, JSON.stringify(value)),

    /** For a client that stops listening. `hasEnded` later tells whether it missed a sign-out. */
    markSession() {
      const session = shared.ensure(SESSION)
      tab.set(SESSION, session)
      return session
    },
    hasEnded,
    clearTab,
    /** Forgets everything, and tells other tabs. */
    signOut() {
      clearTab()
      shared.clear()
      // Last, so that a tab which hears of it finds nothing left to restore.
      shared.set(SIGN_OUT, String(Date.now()))
      shared.set(SIGN_OUT, undefined)
    },
  }
}

/** Reads a `storage` event. */
export function readTabNews({ key, newValue }: StorageEvent): TabNews | undefined {
  if (!key?.startsWith(PREFIX) || !newValue) return undefined
  if (key === PREFIX + SIGN_OUT) return { signedOutAt: Number(newValue) }
  const threadId = valueOf(newValue)
  return threadId ? { key: key.slice(PREFIX.length), threadId } : undefined
}

function valueOf(entry?: string | null): string | undefined {
  return entry?.slice(entry.indexOf(' ') + 1)
}

/** Storage can be blocked or full, and a server has none. Then values last as long as the page. */
function createArea(name: 'localStorage' | 'sessionStorage') {
  const unsaved = new Map<string, string | undefined>()

  function use<T>(action: (storage: Storage) => T): T | undefined {
    try {
      return action(window[name])
    } catch {
      return undefined
    }
  }

  const get = (key: string) =>
    unsaved.has(key) ? unsaved.get(key) : use((storage) => storage.getItem(PREFIX + key))

  const ownKeys = () =>
    (use(Object.keys) ?? []).flatMap((key) =>
      key.startsWith(PREFIX) ? key.slice(PREFIX.length) : [],
    )

  function set(key: string, value?: string) {
    unsaved.set(key, value)
    use((storage) => {
      if (value === undefined) storage.removeItem(PREFIX + key)
      else storage.setItem(PREFIX + key, value)
      unsaved.delete(key)
    })
  }

  return {
    get,
    set,
    /** The value under a key, which is made at random if there is none. */
    ensure(key: string): string {
      if (!get(key)) set(key, randomId())
      return get(key) as string
    },
    /** The length of all values that are saved. */
    size: () => ownKeys().reduce((sum, key) => sum + (get(key)?.length ?? 0), 0),
    clear() {
      for (const key of ownKeys()) set(key)
      unsaved.clear()
    },
  }
}
