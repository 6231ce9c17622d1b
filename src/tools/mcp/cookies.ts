/** Of one session. Cookies are stored with it, and sent with each of its requests. */
const MAX_CHARS = 8192

/** `name=value` pairs that a server has set. A load balancer finds a session's host by them. */
export type Cookies = readonly string[]

/** The cookies after a response. They only ever go back to the same URL, so attributes are dropped. */
export function updateCookies(cookies: Cookies, response: Response): Cookies {
  for (const line of response.headers.getSetCookie()) {
    const [pair = '', ...attributes] = line.split(';').map((part) => part.trim())
    const prefix = pair.slice(0, pair.indexOf('=') + 1)
    if (!prefix) continue
    const others = cookies.filter((cookie) => !cookie.startsWith(prefix))
    const updated = isRemoval(attributes) ? others : [...others, pair]
    if (updated.join().length <= MAX_CHARS) cookies = updated
  }
  return cookies
}

/** A server removes a cookie by setting it as expired. `Max-Age` wins over `Expires`. */
function isRemoval(attributes: string[]): boolean {
  const valueOf = (prefix: string) =>
    attributes.find((text) => text.toLowerCase().startsWith(prefix))?.slice(prefix.length)
  const maxAge = valueOf('max-age=')
  return maxAge ? Number(maxAge) <= 0 : Date.parse(valueOf('expires=') ?? '') <= Date.now()
}
