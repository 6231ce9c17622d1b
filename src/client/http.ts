import { sleep } from './async.ts'
import { ChatError, messageOf } from './errors.ts'

/** How long a request may go without the headers of a reply. */
const HEADERS_TIMEOUT_MS = 10_000
/** A run gets longer: the operator's own code may have to admit it, and its body must be uploaded. */
const RUN_TIMEOUT_MS = 30_000
const SLOWEST_UPLOAD_BYTES_PER_MS = 10
const MAX_BUSY_RETRIES = 3

/** One request to the service. */
export interface RequestOptions {
  /** By default `POST` with `json`, and else `GET`. */
  method?: 'POST' | 'PATCH' | 'DELETE'
  json?: object
  lastEventId?: string
  signal?: AbortSignal
}

/** Calls the service as one owner. Throws a `ChatError` unless the reply is a success. */
export type SendRequest = (path: string, options?: RequestOptions) => Promise<Response>

/** Who is calling, and where. */
export interface Caller {
  url: string
  token: string
  clientKey?: string
}

/** The path of a stored thread. */
export const threadPath = (threadId: string) => `/threads/${encodeURIComponent(threadId)}`

/** Sends a request. A service that is `busy` has done nothing with it, so it is sent again. */
export async function callService(caller: Caller, path: string, options: RequestOptions = {}) {
  for (let retries = 0; ; retries++) {
    const response = await fetchOnce(caller, path, options)
    if (response.ok) return response
    const error = await readRefusal(response)
    if (error.code !== 'busy' || retries === MAX_BUSY_RETRIES) throw error
    // At random, so that all who were refused together do not come back together.
    await sleep((error.retryAfter ?? 1) * 1000 * (1 + Math.random() / 2))
  }
}

/** Sends a request, and resolves to its reply, whatever the status. */
export async function fetchOnce(caller: Caller, path: string, options: RequestOptions) {
  const { url, token, clientKey } = caller
  const { json, method = json ? 'POST' : 'GET', lastEventId, signal } = options
  signal?.throwIfAborted()
  const headers = {
    ...(token && { Authorization: `Bearer ${token}` }),
    ...(clientKey && { 'X-Client-Key': clientKey }),
    ...(lastEventId && { 'Last-Event-ID': lastEventId }),
    ...(json && { 'Content-Type': 'application/json' }),
  }
  const body = json && JSON.stringify(json)
  // AbortSignal.any() is newer than the oldest Firefox that the widget supports.
  const controller = new AbortController()
  const abort = () => controller.abort()
  signal?.addEventListener('abort', abort)
  const timeout = body
    ? RUN_TIMEOUT_MS + body.length / SLOWEST_UPLOAD_BYTES_PER_MS
    : HEADERS_TIMEOUT_MS
  const timer = setTimeout(abort, timeout)
  try {
    const init = { method, headers, body, signal: controller.signal, cache: 'no-store' } as const
    return await fetch(url + path, init)
  } catch (thrown) {
    throw new ChatError('offline', messageOf(thrown))
  } finally {
    clearTimeout(timer)
  }
}

async function readRefusal(response: Response): Promise<ChatError> {
  const { status, headers } = response
  const problem = await response.json().catch(() => undefined)
  const error = new ChatError(
    problem?.code ?? 'http_error',
    problem?.detail ?? `HTTP ${status}`,
    status,
  )
  error.retryAfter = Number(headers.get('Retry-After')) || undefined
  error.fields = problem?.errors?.flatMap?.(({ name }: { name?: string }) => name ?? [])
  return error
}
