import { inBrowser } from './browser.ts'
import { randomId } from './ids.ts'
import { isTyped, type ChatState } from './state.ts'

const PREFIX = 'backchannel:'
const SIGN_OUT = 'sign-out'
const SESSION = 'session'
const OWNER = 'owner'

/** What a chat keeps of the user's typing. */
export type SavedDraft = Pick<ChatState, 'draft' | 'unsent'>

/** What another tab did: it signed out at some time, or it changed the thread that it has under a key. */
export type TabNews = { signedOutAt: number } | { key: string; threadId: string }

/** All that the browser keeps. It holds no message, token or metadata. */
export type BrowserStorage = ReturnType<typeof createStorage>

let pageStorage: BrowserStorage | undefined

/** The page's storage. On a server each client gets its own, in memory. */
export const openStorage = () => (inBrowser() ? (pageStorage ??= createStorage()) : createStorage())

function createStorage() {
  const shared = createArea('localStorage')
  const tab = createArea('sessionStorage')
  /** With their images, which would fill the page's storage. */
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
      const saved = readTab(key)
      return drafts.get(key) ?? (saved ? JSON.parse(saved) : undefined)
    },
    keepDraft(key: string, { draft, unsent }: SavedDraft) {
      const saved = { draft, unsent: isTyped(unsent) ? unsent : undefined }
      drafts.set(key, saved)
      const withoutImages = (name: string, value: unknown) => (name === 'images' ? [] : value)
      tab.set(key, draft.text ? JSON.stringify(saved, withoutImages) : undefined)
    },
    dropDraft(key: string) {
      drafts.delete(key)
      tab.set(key, undefined)
    },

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
    clear() {
      unsaved.clear()
      use((storage) => {
        for (const key of Object.keys(storage)) if (key.startsWith(PREFIX)) storage.removeItem(key)
      })
    },
  }
}
