/** Returns a function that counts one event, and tells whether there are now too many. */
export function floodCounter(most: number, windowMs: number): () => boolean {
  let count = 0
  let since = 0
  return () => {
    const now = performance.now()
    if (now - since > windowMs) [count, since] = [0, now]
    return ++count > most
  }
}
