import type { RefusalCode, RunErrorCode, ToolErrorCode } from '../protocol/codes.ts'
import type { ClientData } from '../protocol/events.ts'

const TITLES = {
  401: 'Unauthorized',
  403: 'Forbidden',
  404: 'Not Found',
  409: 'Conflict',
  413: 'Content Too Large',
  415: 'Unsupported Media Type',
  422: 'Unprocessable Content',
  429: 'Too Many Requests',
  500: 'Internal Server Error',
  502: 'Bad Gateway',
  503: 'Service Unavailable',
} as const

/** One of the things wrong with a request, as a 422 lists them. */
export interface Fault {
  code: RefusalCode
  /** The field that it is about. */
  name?: string
  message: string
}

/** A request that is turned down before its stream starts. The message is shown to the caller. */
export class Refusal extends Error {
  override readonly name = 'Refusal'
  readonly status: keyof typeof TITLES
  readonly code: RefusalCode
  readonly #faults: Fault[]
  readonly #headers: Record<string, string>

  constructor(
    status: keyof typeof TITLES,
    code: RefusalCode,
    message: string,
    extras: { faults?: Fault[]; headers?: Record<string, string> } = {},
  ) {
    super(message)
    this.status = status
    this.code = code
    this.#faults = extras.faults ?? [{ code, message }]
    this.#headers = extras.headers ?? {}
  }

  /** The RFC 9457 reply. */
  toResponse(): Response {
    const { status, code, message: detail } = this
    const errors = status === 422 ? this.#faults : undefined
    return Response.json(
      { type: 'about:blank', title: TITLES[status], status, code, detail, errors },
      { status, headers: { ...this.#headers, 'Content-Type': 'application/problem+json' } },
    )
  }
}

/** Also recognizes a `Refusal` thrown in a Durable Object, which arrives without its class. */
export function asRefusal(error: unknown): Refusal | undefined {
  if (error instanceof Refusal) return error
  if (!(error instanceof Error && error.name === 'Refusal')) return undefined
  const { status, code, message } = error as Refusal
  return status in TITLES ? new Refusal(status, code, message) : undefined
}

class CodedError<Code> extends Error {
  readonly code: Code

  constructor(code: Code, message: string, options?: ErrorOptions) {
    super(message, options)
    this.code = code
  }
}

/** Ends a run. The message is shown to the client, so upstream text belongs in `cause`. */
export class RunError extends CodedError<RunErrorCode> {
  override readonly name = 'RunError'
}

/** Fails one tool call. The message is shown to the model and the client. */
export class CallError extends CodedError<ToolErrorCode> {
  override readonly name = 'CallError'
  /** Whether the call reached its tool. If absent, the code tells. */
  sent: boolean | undefined
  /** What a tool sent for the client along with its own error. */
  data: ClientData | undefined

  constructor(
    code: ToolErrorCode,
    message: string,
    options?: ErrorOptions & { sent?: boolean; data?: ClientData },
  ) {
    super(code, message, options)
    this.sent = options?.sent
    this.data = options?.data
  }
}

/**
 * Throw it from `requestMeta` to fail one call with a message that the model and the user read.
 *
 * @example
 * createApp({
 *   requestMeta(_request, { metadata }) {
 *     if (!metadata.ticketId) throw new ToolError('Open a ticket first.')
 *     return metadata
 *   },
 * })
 */
export class ToolError extends Error {
  override readonly name = 'ToolError'
}
