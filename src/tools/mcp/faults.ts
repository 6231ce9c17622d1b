import { ProtocolError, SdkError, SdkErrorCode, SdkHttpError } from '@modelcontextprotocol/client'
import type { ServerFault, ToolErrorCode } from '../../protocol/codes.ts'
import { CallError } from '../../util/errors.ts'

/** A failure that this side noticed, rather than the SDK. */
export class LinkError extends Error {
  override readonly name = 'LinkError'
  readonly fault: ServerFault

  constructor(fault: ServerFault, options?: ErrorOptions) {
    super(`MCP request failed: ${fault}`, options)
    this.fault = fault
  }
}

export function timeOut(): never {
  throw new LinkError('timeout')
}

export function httpStatusOf(error: unknown): number | undefined {
  return error instanceof SdkHttpError ? error.status : undefined
}

/** Whether the server refused a request as it would one of the wrong session or protocol. */
export function isTurnedAway(error: unknown): boolean {
  return [400, 404, 405].includes(httpStatusOf(error) ?? 0)
}

export function faultOf(error: unknown): ServerFault {
  if (error instanceof LinkError) return error.fault
  const status = httpStatusOf(error)
  if (status) return status === 401 || status === 403 ? 'unauthorized' : 'http_error'
  if (!(error instanceof SdkError)) return 'invalid_response'
  if (error.code === SdkErrorCode.RequestTimeout) return 'timeout'
  if (error.code === SdkErrorCode.ConnectionClosed) return 'unreachable'
  return error.cause ? faultOf(error.cause) : 'invalid_response'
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
 * Says why a call failed. Of the server's own words, only a JSON-RPC error message passes.
 * @param delivered Whether the server may have taken the call on.
 */
export function toCallError(error: unknown, delivered: boolean): CallError {
  if (error instanceof CallError) return error
  if (delivered && error instanceof ProtocolError) return new CallError('tool_error', error.message)
  const [code, reason] = FAILURES[faultOf(error)]
  const status = httpStatusOf(error)
  const fate = delivered ? 'may have run, so it was not repeated' : 'did not run'
  const message = `${reason}${status ? ` (HTTP ${status})` : ''}. The call ${fate}.`
  return new CallError(delivered ? code : 'server_error', message, { cause: error })
}
