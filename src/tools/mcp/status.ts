import type { ServerConfig } from '../../config/servers.ts'
import type { ServerFault } from '../../protocol/codes.ts'
import { refresh, ttlMsOf, type DiscoveryContext } from './catalog.ts'
import { Connection } from './connection.ts'
import { targetOf } from './target.ts'
import { isAllowed } from './toolbox.ts'

const HINTS: Record<ServerFault | 'uncached', string> = {
  timeout: 'It did not list its tools within discoverySeconds.',
  unreachable: 'No connection could be made or kept. Check its url.',
  unauthorized: 'It answered 401 or 403. Check its headers or auth.',
  http_error:
    'It answered with an HTTP error, or a redirect to another origin. Check the path of its url; a Worker of the same zone needs a binding.',
  invalid_response: 'It does not speak MCP over streamable HTTP at this url.',
  too_large: 'Its tool list is too large, too deeply nested, or does not end.',
  uncached:
    'Its tool list is not reused, which costs each run a round trip. Give the list a ttlMs on the server, or set toolsTtlSeconds.',
}

/** Asks a server afresh how it is. The answer holds no URL or credential. */
export async function serverStatus(
  server: ServerConfig,
  userToken: string | undefined,
  context: DiscoveryContext,
) {
  const connection = new Connection(targetOf(server, userToken), context.limits)
  const found = await refresh(connection, context).finally(() =>
    context.waitUntil(connection.close()),
  )
  if ('fault' in found) return { reachable: false, reason: found.fault, hint: HINTS[found.fault] }

  const toolsTtlSeconds = ttlMsOf(connection, found.listing) / 1000
  return {
    reachable: true,
    protocolVersion: found.listing.dialect.version,
    tools: found.listing.tools.filter(({ tool }) => isAllowed(server, tool)).length,
    toolsTtlSeconds,
    hint: toolsTtlSeconds === 0 ? HINTS.uncached : undefined,
  }
}
