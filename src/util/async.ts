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

export function ignore(): undefined {
  return undefined
}
