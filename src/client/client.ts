import { ChatError, messageOf } from './errors.ts'
import { shortHash } from './ids.ts'
import type { Memory } from './memory.ts'
import { createOwnerGuard, type OwnerHost } from './owner.ts'
import type { ChatOptions } from './types.ts'

const OWNER_TIMEOUT_MS = 10_000

interface RequestOptions {
  method?: string
  json?: object
  lastEventId?: string
  signal?: AbortSignal
}

/** Calls the service as the current user. Throws a `ChatError` unless the reply is a success. */
export type SendRequest = (path: string, options?: RequestOptions) => Promise<Response>

interface ClientHost extends Omit<OwnerHost, 'askOwner'> {
  options(): ChatOptions & { url: string }
  memory: Memory
}

export const threadPath = (threadId: string) => `/threads/${encodeURIComponent(threadId)}`

export function createClient(host: ClientHost) {
  const owner = createOwnerGuard({
    ...host,
    async askOwner(token) {
      const signal = AbortSignal.timeout(OWNER_TIMEOUT_MS)
      return (await (await fetchAs(token, '/owner', { signal })).json()).owner
    },
  })

  async function fetchAs(token: string, path: string, options: RequestOptions = {}) {
    const { json, method = json ? 'POST' : 'GET', lastEventId, signal } = options
    const { url, persist } = host.options()
    signal?.throwIfAborted()
    const headers = {
      ...(token && { Authorization: `Bearer ${token}` }),
      ...(persist !== false && { 'X-Client-Key': host.memory.clientKey(shortHash(url)) }),
      ...(lastEventId && { 'Last-Event-ID': lastEventId }),
      ...(json && { 'Content-Type': 'application/json' }),
    }
    const body = json && JSON.stringify(json)
    const response = await fetch(url + path, {
      method,
      headers,
      body,
      signal,
      cache: 'no-store',
    }).catch((thrown: unknown) => {
      throw new ChatError('offline', messageOf(thrown))
    })
    if (response.ok) return response
    const { status } = response
    const problem = await response.json().catch(() => undefined)
    throw new ChatError(problem?.code ?? 'http_error', problem?.detail ?? `HTTP ${status}`, status)
  }

  const request: SendRequest = async (path, options) => {
    options?.signal?.throwIfAborted()
    const changes = owner.changes()
    const token = await owner.identify()
    // Two owners can have threads of one id, and this was meant to stop or erase the last one's.
    if (options?.method && owner.changes() > changes) throw new ChatError('owner_changed')
    const response = fetchAs(token, path, options)
    owner.learn()
    return response
  }

  return { request, owner }
}
