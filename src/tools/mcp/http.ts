import { ignore, within } from '../../util/async.ts'
import { isRecord, parseObject } from '../../util/json.ts'
import { readText } from '../../util/stream.ts'
import { updateCookies, type Cookies } from './cookies.ts'
import { HttpError, McpError } from './errors.ts'
import { USER_AGENT } from './identity.ts'
import type { Target } from './target.ts'

const MAX_REDIRECTS = 5
const ERROR_BODY = { maxBytes: 65_536, waitMs: 1000 }
const DELETE_MS = 5000

/** What all the requests of one session carry. Responses update it. */
export interface SessionHeaders {
  /** Absent if the server keeps no sessions. */
  id?: string
  /** The revision of MCP. Absent until a handshake has settled it. */
  version?: string
  cookies: Cookies
}

export interface HttpRequest {
  method: 'POST' | 'GET' | 'DELETE'
  headers?: Record<string, string>
  body?: string
  signal: AbortSignal
}

/** One HTTP request to a server. Resolves to a 2xx response, or rejects with an `McpError`. */
export async function fetchServer(
  target: Target,
  session: SessionHeaders,
  request: HttpRequest,
): Promise<Response> {
  const { credentials } = target
  if (!credentials) return follow(target, session, request)
  for (let isRetry = false; ; isRetry = true) {
    const token = await credentials.token()
    const headers = { ...request.headers, Authorization: `Bearer ${token}` }
    try {
      return await follow(target, session, { ...request, headers })
    } catch (error) {
      if (!(error instanceof HttpError) || error.fault !== 'unauthorized') throw error
      if (!(await credentials.onChallenge(error.response, token, isRetry))) throw error
    }
  }
}

async function follow(target: Target, session: SessionHeaders, request: HttpRequest) {
  let url = target.url
  for (let redirects = 0; ; redirects++) {
    const headers = headersFor(target, session, request)
    const response = await (target.service ?? globalThis)
      .fetch(url, { ...request, headers, redirect: 'manual' })
      .catch((cause: unknown) => {
        throw new McpError('unreachable', { cause })
      })
    session.cookies = updateCookies(session.cookies, response)
    if (response.ok) return response

    const next = redirects < MAX_REDIRECTS && redirectWithinOrigin(url, response)
    const rpcCode = await readRpcCode(response)
    if (!next) throw new HttpError(response, rpcCode)
    url = next
  }
}

/** Tells a server that a session is over. Never rejects: the server also ends idle ones itself. */
export async function deleteSession(target: Target, session: SessionHeaders): Promise<void> {
  const controller = new AbortController()
  const deleting = fetchServer(target, session, { method: 'DELETE', signal: controller.signal })
  await within(DELETE_MS, deleting.then(discardBody, ignore), () => controller.abort())
}

export async function discardBody(response: Response): Promise<void> {
  await response.body?.cancel().catch(ignore)
}

function headersFor(target: Target, session: SessionHeaders, request: HttpRequest): Headers {
  const headers = new Headers(target.headers)
  if (!headers.has('User-Agent')) headers.set('User-Agent', USER_AGENT)
  if (session.id) headers.set('Mcp-Session-Id', session.id)
  if (session.version) headers.set('MCP-Protocol-Version', session.version)
  if (session.cookies.length > 0)
    headers.set('Cookie', [headers.get('Cookie') ?? [], session.cookies].flat().join('; '))
  for (const [name, value] of Object.entries(request.headers ?? {})) headers.set(name, value)
  return headers
}

/**
 * Only 307 and 308 keep a POST's body. Another origin must not get the credentials, but the same
 * host may move a request from HTTP to HTTPS.
 */
function redirectWithinOrigin(url: string, { status, headers }: Response): string | undefined {
  const location = (status === 307 || status === 308) && headers.get('Location')
  const next = location ? URL.parse(location, url) : null
  const { origin } = new URL(url)
  const allowed = [origin, origin.replace(/^http:(?=[^:]*$)/, 'https:')]
  return next && allowed.includes(next.origin) ? next.href : undefined
}

/** Only a 400 or a 404 has a code that matters: it says whether the request got to a handler. */
async function readRpcCode(response: Response): Promise<number | undefined> {
  if (response.status !== 400 && response.status !== 404) return discardBody(response).then(ignore)
  const reading = readText(response.body, ERROR_BODY.maxBytes).catch(ignore)
  const error = parseObject((await within(ERROR_BODY.waitMs, reading, ignore)) ?? '')?.error
  return isRecord(error) && typeof error.code === 'number' ? error.code : undefined
}
