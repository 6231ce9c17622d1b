import type { FetchLike } from '@modelcontextprotocol/client'
import type { ServerConfig } from '../../../config/servers.ts'
import { readText } from '../../../util/stream.ts'
import { isSafeAddress } from '../../../util/urls.ts'
import { USER_AGENT } from '../identity.ts'

const MAX_BYTES = 65_536
const TIMEOUT_MS = 10_000

/** A server as OAuth needs it. Plain data, so that it can cross to a Durable Object. */
export type OAuthServer = Pick<ServerConfig, 'url' | 'headers' | 'binding' | 'oauth'>

/**
 * Why signing in cannot work, in words that a user may be shown. It is a `TypeError` because the
 * SDK takes any other error in discovery for "no such document", and goes on by guessing.
 */
export class OAuthSetupError extends TypeError {
  override readonly name = 'OAuthSetupError'
}

export function checkAddress(address: string | URL, server: OAuthServer): void {
  if (!isSafeAddress(address, server.url))
    throw new OAuthSetupError('its sign-in uses an address that is not HTTPS')
}

/** The `fetch` for all of OAuth. The addresses come from a stranger, so it checks and bounds each. */
export function oauthFetch(server: OAuthServer, binding: Fetcher | undefined): FetchLike {
  return async (address, init) => {
    const isOwn = new URL(address).origin === new URL(server.url).origin
    if (!isOwn) checkAddress(address, server)
    const service = isOwn && binding
    const headers = new Headers(init?.headers)
    if (!headers.has('User-Agent')) headers.set('User-Agent', USER_AGENT)

    const controller = new AbortController()
    const timer = setTimeout(() => controller.abort(), TIMEOUT_MS)
    try {
      const options = { ...init, headers, redirect: 'manual', signal: controller.signal } as const
      const response = await (service || globalThis).fetch(address, options)
      const { ok, status } = response
      if (status >= 500) throw new Error(`HTTP ${status}`)
      // The body of an error may be a whole web page, which is of no use anyway.
      const text = await readText(response.body, MAX_BYTES)
      if (text === undefined && ok) throw new OAuthSetupError('its sign-in sent too large a reply')
      return new Response(text || null, { status, headers: response.headers })
    } catch (cause) {
      controller.abort()
      if (cause instanceof OAuthSetupError) throw cause
      throw new OAuthSetupError('it or its sign-in service is not answering', { cause })
    } finally {
      clearTimeout(timer)
    }
  }
}
