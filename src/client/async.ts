/** Resolves after `ms` milliseconds. */
export const sleep = (ms: number) => new Promise<void>((resolve) => setTimeout(resolve, ms))

/** Waits for work that may never end, but no longer than until `signal` aborts. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    if (signal.aborted) reject(signal.reason)
    signal.addEventListener('abort', reject)
    work.then(resolve, reject)
  })
}

/** Waits for `work`, but no longer than `ms` milliseconds. */
export function within(ms: number, work: Promise<unknown>): Promise<unknown> {
  let timer: ReturnType<typeof setTimeout>
  const timeout = new Promise((resolve) => (timer = setTimeout(resolve, ms)))
  return Promise.race([work, timeout]).finally(() => clearTimeout(timer))
}
