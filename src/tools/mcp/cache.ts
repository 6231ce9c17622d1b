import type { ServerFault } from '../../protocol/codes.ts'
import type { Listing } from './listing.ts'

const MAX_CHARS = 12_000_000
/** What an entry takes besides its key and tools. Bounds their number too. */
const ENTRY_CHARS = 2000

/** Only settled, plain data: a promise or a client cannot cross requests in a Worker. */
export type Knowledge =
  | { listing: Listing; listedAt: number }
  | { fault: ServerFault; failedAt: number; probeAt: number }

const entries = new Map<string, Knowledge>()
let chars = 0

export function recall(key: string): Knowledge | undefined {
  const entry = entries.get(key)
  // A Map keeps insertion order, so this makes the first entry the least recently used.
  if (entry && entries.delete(key)) entries.set(key, entry)
  return entry
}

export function remember(key: string, entry: Knowledge): void {
  forget(key)
  entries.set(key, entry)
  chars += sizeOf(key, entry)
  for (const oldest of entries.keys()) {
    if (chars <= MAX_CHARS) break
    forget(oldest)
  }
}

export function forget(key: string): void {
  const entry = entries.get(key)
  if (entry && entries.delete(key)) chars -= sizeOf(key, entry)
}

function sizeOf(key: string, entry: Knowledge): number {
  return ENTRY_CHARS + key.length + ('listing' in entry ? entry.listing.chars : 0)
}
