/** Whether a URL names this machine, as it does in development. */
export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|.+\.localhost|127(\.\d+){3}|\[::1\])$/.test(hostname)
}

/** Whether an address that a server has named may be used: HTTPS, or loopback if the server is. */
export function isSafeAddress(address: string | URL, serverUrl: string): boolean {
  const url = URL.parse(address)
  if (!url || url.username || url.password) return false
  if (!isLoopback(url)) return url.protocol === 'https:'
  return /^https?:$/.test(url.protocol) && isLoopback(new URL(serverUrl))
}
