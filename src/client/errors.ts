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

/** Every `code` that a {@link ChatError} can have. */
export type ChatErrorCode = RefusalCode | RunErrorCode | ClientErrorCode

/** A failure of the chat. Branch on `code`; `message` is for developers. */
export class ChatError extends Error {
  override readonly name = 'ChatError'
  /** What went wrong. */
  readonly code: ChatErrorCode
  /** The HTTP status, if the service refused the request. */
  readonly status?: number

  constructor(code: ChatErrorCode, message: string = code, status?: number) {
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
  const code = thrown instanceof MetadataError ? thrown.code : 'page_error'
  return new ChatError(code, messageOf(thrown))
}

/** For a failure that the chat's `error` already reports. */
export function ignore(): void {}
