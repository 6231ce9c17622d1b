import { LRUCache } from 'lru-cache'
import type { ServerFault } from '../../protocol/codes.ts'
import { isRecord } from '../../util/json.ts'
import type { ServerProtocol } from './client.ts'
import type { Listing } from './listing.ts'

const MAX_BYTES = 20 * 1024 * 1024
/** Roughly what V8 needs for a character of text, and for each value beyond its text. */
const BYTES = { char: 2, value: 32 }

/** What is known of one server, for one credential. A Worker's requests can share only plain data. */
export interface CacheEntry {
  /** The last list that the server gave. */
  listing?: Listing
  /** When it gave it. */
  listedAt?: number
  /** Rises when the list changes, and falls each time that it does not. */
  churn?: number
  protocol?: ServerProtocol
  /** Whether a call has failed since then in a way that casts doubt on the list or the server. */
  inDoubt?: boolean
  /** Present while the latest attempt to list has failed. */
  failure?: Failure
}

export interface Failure {
  fault: ServerFault
  /** Whether OAuth would help: the server asks for it, or for more of it. */
  wantsOAuth?: boolean
  failedAt: number
  /** How long the attempt took. */
  tookMs: number
  /** The earliest time for the next attempt. */
  retryAt: number
}

/** By `Target.cacheKey`. The size counts everything that is kept, the key too. */
export const cache = new LRUCache<string, CacheEntry>({
  maxSize: MAX_BYTES,
  sizeCalculation: (entry, key) => sizeOf(key) + sizeOf(entry),
})

/** Makes the next run ask the server again. The list is kept, in case that fails. */
export function markInDoubt(key: string): void {
  const entry = cache.peek(key)
  if (entry) entry.inDoubt = true
}

function sizeOf(value: unknown): number {
  if (typeof value === 'string') return BYTES.value + value.length * BYTES.char
  let size = BYTES.value
  if (Array.isArray(value)) for (const item of value) size += sizeOf(item)
  else if (isRecord(value))
    for (const key in value) size += key.length * BYTES.char + sizeOf(value[key])
  return size
}
