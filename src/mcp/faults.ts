import { ProtocolError, SdkError, SdkErrorCode, SdkHttpError } from '@modelcontextprotocol/client'
import type { ServerFault } from '../protocol/events.ts'
import { CallError } from '../util/errors.ts'

/** A failure that this side noticed, rather than the SDK. */
export class LinkError extends Error {
  override readonly name = 'LinkError'
  readonly fault: ServerFault

  constructor(fault: ServerFault, options?: ErrorOptions) {
    super(`MCP request failed: ${fault}`, options)
    this.fault = fault
  }
}

export function httpStatusOf(error: unknown): number | undefined {
  return error instanceof SdkHttpError ? error.status : undefined
}

export function faultOf(error: unknown): ServerFault {
  if (error instanceof LinkError) return error.fault
  // The transport fails a request by answering it with an error that carries the cause.
  if (error instanceof ProtocolError && error.data instanceof LinkError) return error.data.fault
  const status = httpStatusOf(error)
  if (status) return status === 401 || status === 403 ? 'unauthorized' : 'http_error'
  if (!(error instanceof SdkError)) return 'invalid_response'
  if (error.code === SdkErrorCode.RequestTimeout) return 'timeout'
  if (error.code === SdkErrorCode.ConnectionClosed) return 'unreachable'
  return error.cause ? faultOf(error.cause) : 'invalid_response'
}

const MAY_HAVE_RUN = 'The call may have run, so it was not repeated.'

/** Says why a call failed. Of the server's own words, only a JSON-RPC error message passes. */
export function toCallError(error: unknown): CallError {
  if (error instanceof CallError) return error
  if (error instanceof ProtocolError && !(error.data instanceof LinkError)) {
    return new CallError('tool_error', error.message)
  }
  const options = { cause: error }
  switch (faultOf(error)) {
    case 'timeout':
      return new CallError('tool_timeout', `The tool timed out. ${MAY_HAVE_RUN}`, options)
    case 'unreachable':
      return new CallError(
        'tool_connection_lost',
        `The connection to the tool's server was lost. ${MAY_HAVE_RUN}`,
        options,
      )
    case 'too_large':
      return new CallError(
        'result_too_large',
        `The result is too large, or nested too deeply. ${MAY_HAVE_RUN}`,
        options,
      )
    case 'unauthorized':
      return new CallError(
        'server_error',
        `The tool's server denied access (HTTP ${httpStatusOf(error)}).`,
        options,
      )
    case 'http_error':
      return new CallError(
        'server_error',
        `The tool's server answered with HTTP ${httpStatusOf(error)}. ${MAY_HAVE_RUN}`,
        options,
      )
    case 'invalid_response':
      return new CallError(
        'server_error',
        `The tool's server sent a reply that is not MCP. ${MAY_HAVE_RUN}`,
        options,
      )
  }
}
