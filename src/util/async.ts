/** A value, or a promise of it. */
export type Awaitable<T> = T | Promise<T>

/** Turns pushed items into an async iterable, for one reader. */
export class Queue<T> implements AsyncIterable<T> {
  #items: T[] = []
  #closed = false
  #wake: (() => void) | undefined

  push(item: T): void {
    if (!this.#closed) this.#items.push(item)
    this.#wake?.()
  }

  close(): void {
    this.#closed = true
    this.#wake?.()
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<T> {
    while (this.#items.length > 0 || !this.#closed) {
      if (this.#items.length === 0) await new Promise<void>((wake) => (this.#wake = wake))
      for (const item of this.#items.splice(0)) yield item
    }
  }
}

/** Lets a fixed number of holders in at once, in the order in which they came. */
export class Semaphore {
  #free: number
  readonly #waiting: (() => void)[] = []

  constructor(places: number) {
    this.#free = places
  }

  /** Resolves to the function that gives the place back. Calling that twice does no harm. */
  async acquire(signal?: AbortSignal): Promise<() => void> {
    signal?.throwIfAborted()
    let held = true
    const release = () => {
      if (!held) return
      held = false
      const next = this.#waiting.shift()
      if (next) next()
      else this.#free++
    }
    if (this.#free > 0) {
      this.#free--
      return release
    }
    const turn = new Promise<void>((admit) => this.#waiting.push(admit))
    await (signal ? unlessAborted(turn, signal) : turn).catch((reason: unknown) => {
      void turn.then(release)
      throw reason
    })
    return release
  }
}

/** Stops waiting for `work` when the signal aborts, and rejects with its reason. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason)
    if (signal.aborted) abort()
    signal.addEventListener('abort', abort)
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort))
  })
}

/** Stops waiting for `work` after `ms`, and settles as `onTimeout` does. */
export async function within<T, Late>(
  ms: number,
  work: Promise<T>,
  onTimeout: () => Late,
): Promise<T | Late> {
  const { promise: timeout, resolve } = Promise.withResolvers<void>()
  const timer = setTimeout(() => resolve(), ms)
  try {
    return await Promise.race([work, timeout.then(onTimeout)])
  } finally {
    clearTimeout(timer)
  }
}

/** For a `catch` whose failure does not matter. */
export function ignore(): undefined {
  return undefined
}
