import { LRUCache } from 'lru-cache'
import type { ServerFault } from '../../protocol/codes.ts'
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
  protocol?: ServerProtocol
  /** Whether a call has failed since then in a way that casts doubt on the list or the server. */
  inDoubt?: boolean
  /** Present while the latest attempt to list has failed. */
  failure?: Failure
}

export interface Failure {
  fault: ServerFault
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
  if (typeof value !== 'object' || value === null) return BYTES.value
  const parts = Array.isArray(value) ? value : Object.entries(value).flat()
  return parts.reduce<number>((sum, part) => sum + sizeOf(part), BYTES.value)
}
