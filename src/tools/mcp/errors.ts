import { ProtocolError, SdkError, SdkErrorCode } from '@modelcontextprotocol/client'
import type { ServerFault, ToolErrorCode } from '../../protocol/codes.ts'
import { CallError } from '../../util/errors.ts'

/** The request's headers do not mirror its body, as when a tool's `x-mcp-header` has changed. */
const HEADER_MISMATCH = -32_020
/** JSON-RPC errors that a server finds before it calls a handler. */
const BEFORE_DISPATCH = [
  -32_700, // Parse error
  -32_600, // Invalid request
  -32_601, // Method not found
  -32_022, // Unsupported protocol version
  HEADER_MISMATCH,
]

/** A request to a server failed, and this side was the one to notice. */
export class McpError extends Error {
  override readonly name: string = 'McpError'
  readonly fault: ServerFault

  constructor(fault: ServerFault, options?: ErrorOptions) {
    super(`MCP request failed: ${fault}`, options)
    this.fault = fault
  }
}

/** A server answered with an HTTP error. Its body may echo `_meta`, so only a code is kept of that. */
export class HttpError extends McpError {
  override readonly name = 'HttpError'
  /** Without its body. The SDK's `extractWWWAuthenticateParams()` takes it. */
  readonly response: Response
  /** Of the JSON-RPC error in the body, if there is one. */
  readonly rpcCode: number | undefined

  constructor({ status, headers }: Response, rpcCode?: number) {
    super(status === 401 || status === 403 ? 'unauthorized' : 'http_error')
    this.message += ` (HTTP ${status})`
    this.response = new Response(null, { status, headers })
    this.rpcCode = rpcCode
  }
}

/** No token could be had for a request, so it was not sent, or not sent again. */
export class TokenError extends McpError {
  override readonly name: string = 'TokenError'

  constructor(options?: ErrorOptions, fault: ServerFault = 'unreachable') {
    super(fault, options)
    this.message = "No token could be had from the server's issuer."
  }
}

/** The user has to connect their account, or to grant it more scope. */
export class AuthorizationRequired extends TokenError {
  override readonly name = 'AuthorizationRequired'

  constructor() {
    super(undefined, 'unauthorized')
  }
}

export function httpStatusOf(error: unknown): number | undefined {
  return error instanceof HttpError ? error.response.status : undefined
}

/** Whether the status is one that servers give a request of the wrong session or revision. */
export function isBadRequest(error: unknown): boolean {
  return [400, 404, 405].includes(httpStatusOf(error) ?? 0)
}

export function isHeaderMismatch(error: unknown): boolean {
  return error instanceof HttpError && error.rpcCode === HEADER_MISMATCH
}

/** Whether the reply alone proves that no handler ran. A bare 400, 403 or 404 can come after one. */
export function provesNotRun(error: unknown): boolean {
  if (!(error instanceof HttpError)) return error instanceof TokenError
  const { status, headers } = error.response
  if (status === 403) return headers.has('WWW-Authenticate')
  return [307, 308, 401, 405].includes(status) || BEFORE_DISPATCH.includes(error.rpcCode ?? 0)
}

export function wantsOAuth(error: unknown): boolean {
  if (!(error instanceof HttpError)) return error instanceof AuthorizationRequired
  return /resource_metadata=/.test(error.response.headers.get('WWW-Authenticate') ?? '')
}

export function faultOf(error: unknown): ServerFault {
  if (error instanceof McpError) return error.fault
  const timedOut = error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout
  return timedOut ? 'timeout' : 'invalid_response'
}

const FAILURES: Record<ServerFault, [ToolErrorCode, string]> = {
  timeout: ['tool_timeout', "The tool's server did not answer in time"],
  unreachable: ['tool_connection_lost', "The connection to the tool's server failed"],
  too_large: ['result_too_large', "The server's reply is too large, or nested too deeply"],
  unauthorized: ['server_error', "The tool's server denied access"],
  http_error: ['server_error', "The tool's server answered with an error"],
  invalid_response: ['server_error', "The tool's server sent a reply that is not MCP"],
}

/**
 * Says why a call failed. Of the server's own words, only a JSON-RPC error's message is passed on.
 * @param sent Whether a handler may have got the call.
 */
export function toCallError(error: unknown, sent: boolean): CallError {
  if (error instanceof CallError) return Object.assign(error, { sent })
  if (sent && error instanceof ProtocolError) return new CallError('tool_error', error.message)
  const [code, reason] = FAILURES[faultOf(error)]
  const status = httpStatusOf(error)
  const fate = sent ? 'may have run, so it was not repeated' : 'did not run'
  const message = `${reason}${status ? ` (HTTP ${status})` : ''}. The call ${fate}.`
  return new CallError(sent ? code : 'server_error', message, { cause: error, sent })
}
