import { ChatError, ignore, messageOf } from './errors.ts'
import { shortHash } from './ids.ts'
import type { Memory } from './memory.ts'
import { isSameOwner } from './tokens.ts'
import type { ChatOptions } from './types.ts'

interface RequestOptions {
  method?: string
  json?: object
  lastEventId?: string
  signal?: AbortSignal
}

/** Calls the service as the current user. Throws a `ChatError` unless the reply is a success. */
export type SendRequest = (path: string, options?: RequestOptions) => Promise<Response>

interface ClientHost {
  options(): ChatOptions & { url: string }
  memory: Memory
  /** A thread that the owner of the previous token has stored. */
  storedThreadId(): string | undefined
  onOwnerChange(): void
}

export const threadPath = (threadId: string) => `/threads/${encodeURIComponent(threadId)}`

export function createClient(host: ClientHost) {
  let lastToken: string | undefined

  /** Asks for the token, and tells the host if it is somebody else's. */
  async function identify(): Promise<string> {
    const source = host.options().token
    const token = (typeof source === 'function' ? await ask(source) : source) ?? ''
    const before = (lastToken ??= token)
    const same = isSameOwner(before, token) ?? (await seesStoredThread(token))
    // A late answer from a source that was replaced meanwhile may be the previous user's.
    if (source !== host.options().token) return identify()
    const changed = !same && lastToken === before
    lastToken = token
    if (changed) host.onOwnerChange()
    return token
  }

  async function seesStoredThread(token: string): Promise<boolean> {
    const threadId = host.storedThreadId()
    return !threadId || (await fetchAs(token, threadPath(threadId))).status !== 404
  }

  function fetchAs(token: string, path: string, options: RequestOptions = {}) {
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
    return fetch(url + path, { method, headers, body, signal, cache: 'no-store' }).catch(
      (thrown: unknown) => {
        throw new ChatError('offline', messageOf(thrown))
      },
    )
  }

  const request: SendRequest = async (path, options) => {
    options?.signal?.throwIfAborted()
    const response = await fetchAs(await identify(), path, options)
    if (response.ok) return response
    const { status } = response
    const problem = await response.json().catch(() => undefined)
    throw new ChatError(problem?.code ?? 'http_error', problem?.detail ?? `HTTP ${status}`, status)
  }

  /** Looks for a change of owner now, so that their chat does not wait for the next request. */
  function checkOwner() {
    if (lastToken !== undefined) identify().catch(ignore)
  }

  return { request, checkOwner }
}

async function ask<T>(source: () => T | Promise<T>): Promise<T> {
  try {
    return await source()
  } catch (thrown) {
    throw new ChatError('token_failed', messageOf(thrown))
  }
}
