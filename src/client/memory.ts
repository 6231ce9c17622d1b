import { randomId } from './ids.ts'

const PREFIX = 'backchannel:'

export type Memory = ReturnType<typeof createMemory>

/** All that the browser keeps: a client key, and the id of each scope's current thread. */
export function createMemory() {
  const unsaved = new Map<string, string>()

  function read(key: string): string | undefined {
    return unsaved.get(key) ?? withStorage((storage) => storage.getItem(PREFIX + key)) ?? undefined
  }

  function write(key: string, value: string): string {
    const saved = withStorage((storage) => {
      storage.setItem(PREFIX + key, value)
      return true
    })
    if (saved) unsaved.delete(key)
    else unsaved.set(key, value)
    return value
  }

  return {
    clientKey: (service: string) => read(service) ?? write(service, randomId()),
    recallThread: (place: string) => threadIdOf(read(place)),
    // The random part makes every write a change, which is how other tabs hear of a run.
    rememberThread: (place: string, threadId: string) => write(place, `${randomId()} ${threadId}`),
    forgetAll() {
      unsaved.clear()
      withStorage((storage) => {
        for (const key of Object.keys(storage)) if (key.startsWith(PREFIX)) storage.removeItem(key)
      })
    },
  }
}

/** What another tab did to its memory: it remembered a thread, or it forgot everything. */
export function readChange({ key, newValue }: StorageEvent) {
  if (!key?.startsWith(PREFIX)) return undefined
  return { place: key.slice(PREFIX.length), threadId: threadIdOf(newValue), forgot: !newValue }
}

function threadIdOf(entry?: string | null): string | undefined {
  return entry?.slice(entry.indexOf(' ') + 1) || undefined
}

/** Storage can be blocked or full, and a server has none. */
function withStorage<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(window.localStorage)
  } catch {
    return undefined
  }
}
