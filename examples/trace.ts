/** A W3C `traceparent` that is the same for all the runs of a thread. */
export async function traceparentOf(threadId: string): Promise<string> {
  const digest = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(threadId))
  const hex = Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, '0')).join(
    '',
  )
  return `00-${hex.slice(0, 32)}-${hex.slice(32, 48)}-01`
}
