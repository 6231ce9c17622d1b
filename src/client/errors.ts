import { MetadataError } from '../metadata/index.ts'
import type { RefusalCode, RunErrorCode } from '../protocol/codes.ts'

/** Failures that only the client can see. */
export type ClientErrorCode =
  /** No reply came. A browser reports a refused origin this way too. */
  | 'offline'
  /** The reply broke off. */
  | 'stream_cut'
  /** An HTTP error that is not one of the service's refusals, such as a proxy's. */
  | 'http_error'
  /** The `token` function threw. */
  | 'token_failed'
  /** The `metadata` option threw, or gave a promise. */
  | 'page_error'
  /** The token now names another owner, so the request was not sent. */
  | 'owner_changed'
  /** The client is disconnected, or its element was removed, so the request was not sent. */
  | 'disconnected'
  /** The browser did not open the window in which the user connects an account. */
  | 'popup_blocked'

/** Every `code` that a {@link ChatError} can have. */
export type ChatErrorCode = RefusalCode | RunErrorCode | ClientErrorCode

/** A failure of the chat. Branch on `code`; `message` is for developers. */
export class ChatError extends Error {
  override readonly name = 'ChatError'
  /** What went wrong. */
  readonly code: ChatErrorCode
  /** The HTTP status, if the service refused the request. */
  readonly status?: number
  /** How many seconds the service asks to wait before another try. */
  retryAfter?: number
  /** The fields that the service found fault with, such as those of a form. */
  fields?: string[]

  constructor(code: ChatErrorCode, message: string = code, status?: number) {
    super(message)
    this.code = code
    this.status = status
  }
}

/** The message of anything that was thrown. */
export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown)
}

/** What is no `ChatError` was thrown by the page's own code, or by its metadata. */
export function toChatError(thrown: unknown): ChatError {
  if (thrown instanceof ChatError) return thrown
  const code = thrown instanceof MetadataError ? thrown.code : 'page_error'
  return new ChatError(code, messageOf(thrown))
}

/** Whether the service does not accept the token. */
export const isTokenRefused = ({ status }: ChatError) => status === 401 || status === 403

/** For a failure that the chat's `error` already reports. */
export function ignore(): void {}
