/** `code` is the service's or a metadata rule's, or one that only a client can see. */
export class ChatError extends Error {
  override readonly name = 'ChatError'
  readonly code: string
  /** The HTTP status, if the service refused the request. */
  status?: number

  constructor(code: string, message = code, status?: number) {
    super(message)
    this.code = code
    this.status = status
  }
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown)
}

export function toChatError(thrown: unknown): ChatError {
  if (thrown instanceof ChatError) return thrown
  return new ChatError((thrown as Partial<ChatError>)?.code ?? 'page_error', messageOf(thrown))
}

/** For a failure that the chat's `error` already reports. */
export function ignore(): void {}
