// All requests and Durable Objects of an isolate share its 128 MB, and all die if it runs out.
// So whatever holds much data across an `await` first takes the bytes from this one budget.
import { Refusal } from './errors.ts'

const MIB = 1024 * 1024

/** The rest of the isolate is for code, caches, and the copies that parsing makes for a moment. */
const BUDGET_BYTES = 48 * MIB
/** Small leases may go this far past the budget, so that large ones cannot lock them out. */
const RESERVE_BYTES = 24 * MIB
const SMALL_LEASE_BYTES = 256 * 1024
/** One request of the largest size must fit, with its copies, whatever `bodyBytes` is. */
const BODIES_THAT_FIT = 6

/** workerd can end a request without running its `finally`. Its timers stop, which tells us. */
const HEARTBEAT_MS = 10_000
const DEAD_AFTER_MS = 3 * HEARTBEAT_MS

const RETRY_AFTER_SECONDS = '2'

/** A share of the isolate's memory. */
export interface Memory {
  /** Takes more bytes. Returns false, and takes none, if the isolate cannot spare them. */
  take(bytes: number): boolean
  /** Gives back bytes whose data is no longer held. */
  give(bytes: number): void
}

const leases = new Set<MemoryLease>()
let usedBytes = 0

/** The memory of one request or run. It goes back to the budget when its last holder lets go. */
export class MemoryLease implements Memory {
  /** Called when memory is short. Each may drop its data and release the lease, but do no I/O. */
  readonly onPressure = new Set<() => void>()
  readonly #budget: number
  #bytes = 0
  #holders = 1
  #aliveAt = Date.now()
  #heartbeat: number | null = null

  constructor({ bodyBytes }: { bodyBytes: number }) {
    this.#budget = Math.max(BUDGET_BYTES, BODIES_THAT_FIT * bodyBytes)
  }

  take(bytes: number): boolean {
    if (this.#holders === 0) return false
    for (const other of leases) {
      if (this.#fits(bytes)) break
      if (other !== this) other.#reclaim()
    }
    if (!this.#fits(bytes)) return false
    this.#resize(this.#bytes + bytes)
    this.#heartbeat ??= setInterval(() => this.#resize(this.#bytes), HEARTBEAT_MS)
    return true
  }

  /** Takes what it lacks of this many bytes, or throws the 503 `busy` refusal. */
  growTo(bytes: number): void {
    if (bytes > this.#bytes && !this.take(bytes - this.#bytes)) throw busy()
  }

  give(bytes: number): void {
    if (this.#holders > 0) this.#resize(Math.max(0, this.#bytes - bytes))
  }

  /** Gives back all but this many bytes. */
  shrinkTo(bytes: number): void {
    this.give(Math.max(0, this.#bytes - bytes))
  }

  /** Adds a holder, who must `release` the lease too. */
  share(): this {
    this.#holders++
    return this
  }

  release(): void {
    if (--this.#holders === 0) this.#uncount()
  }

  #fits(bytes: number): boolean {
    const isSmall = this.#bytes + bytes <= SMALL_LEASE_BYTES
    return usedBytes + bytes <= this.#budget + (isSmall ? RESERVE_BYTES : 0)
  }

  #resize(bytes: number): void {
    usedBytes += bytes - (leases.has(this) ? this.#bytes : 0)
    leases.add(this)
    this.#bytes = bytes
    this.#aliveAt = Date.now()
  }

  #reclaim(): void {
    if (Date.now() - this.#aliveAt > DEAD_AFTER_MS) this.#uncount()
    else for (const relieve of this.onPressure) relieve()
  }

  #uncount(): void {
    if (leases.delete(this)) usedBytes -= this.#bytes
    if (this.#holders === 0) clearInterval(this.#heartbeat)
  }
}

/** The refusal of a request that may well pass in a moment. */
export function busy(): Refusal {
  const headers = { 'Retry-After': RETRY_AFTER_SECONDS }
  return new Refusal(503, 'busy', 'The service is busy. Try again in a moment.', { headers })
}
