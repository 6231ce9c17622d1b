import type { ServerConfig } from '../../config/servers.ts'
import type { ServerFault } from '../../protocol/codes.ts'
import { isAllowed, unmatchedEntries } from '../policy.ts'
import type { Access } from './access.ts'
import { Connection } from './connection.ts'
import type { DiscoveryContext } from './context.ts'
import { refresh, ttlMsOf } from './discovery.ts'
import { AuthorizationRequired } from './errors.ts'
import { FetchQueue } from './fetch-queue.ts'
import { resourceTools } from './resources.ts'
import { identify, targetOf, type Target } from './target.ts'

const HINTS: Record<ServerFault | 'uncached' | 'wantsOAuth' | 'unconnected' | 'noToken', string> = {
  timeout: 'It did not list its tools within discoverySeconds.',
  unreachable: 'No connection could be made or kept. Check its url.',
  unauthorized: 'It answered 401 or 403. Check its headers or auth.',
  http_error:
    'It answered with an HTTP error, or a redirect to another origin. Check the path of its url; a Worker of the same zone needs a binding.',
  invalid_response: 'It does not speak MCP over streamable HTTP at this url.',
  too_large: 'Its tool list is too large, too deeply nested, or does not end.',
  wantsOAuth:
    'It wants OAuth. Set "auth" to "oauth", for each user to connect their own account, or to "client_credentials".',
  unconnected: 'This caller has yet to connect their account, or to grant all that it asks for.',
  noToken: 'Its issuer gave no token, or one that it refused. Check "oauth", and see onError.',
  uncached:
    'Its tool list is not reused, so each run asks for it again. Give the list a ttlMs on the server, or set toolsTtlSeconds.',
}

/** Asks each server afresh how it is, and answers by name. The answers hold no URL or credential. */
export async function serverStatuses(
  servers: ServerConfig[],
  access: Access,
  context: Omit<DiscoveryContext, 'queue'>,
) {
  const shared = { ...context, queue: new FetchQueue() }
  const ask = async (server: ServerConfig) =>
    [server.name, await statusOf(targetOf(server, access), shared)] as const
  return Object.fromEntries(await Promise.all(servers.map(ask)))
}

async function statusOf(target: Target, context: DiscoveryContext) {
  const unconnected = { reachable: false, reason: 'unauthorized', hint: HINTS.unconnected }
  try {
    if (!(await identify(target))) return unconnected
    await target.credentials?.token()
  } catch (error) {
    if (error instanceof AuthorizationRequired) return unconnected
    context.report(error)
    return { reachable: false, reason: 'unreachable', hint: HINTS.noToken }
  }
  const connection = new Connection(target, context.limits)
  const { listing, protocol, failure } = await refresh(connection, context).finally(() =>
    context.waitUntil(connection.close()),
  )
  if (failure) {
    const { auth = 'user' } = target
    const authHint = {
      user: HINTS.wantsOAuth,
      oauth: HINTS.unconnected,
      client_credentials: HINTS.noToken,
    }
    const hint = failure.wantsOAuth ? authHint[auth] : HINTS[failure.fault]
    return { reachable: false, reason: failure.fault, hint }
  }

  const toolsTtlSeconds = ttlMsOf(target, listing!) / 1000
  const listed = [
    ...listing!.tools,
    ...(target.resources || target.apps ? resourceTools(target.name) : []),
  ]
  return {
    reachable: true,
    protocolVersion: protocol?.version,
    tools: listing!.tools.filter(({ name }) => isAllowed(target, name)).length,
    unmatched: unmatchedEntries(
      target,
      listed.map(({ name }) => name),
    ),
    toolsTtlSeconds,
    hint: toolsTtlSeconds === 0 ? HINTS.uncached : undefined,
  }
}
