import type { Limits } from '../../config/limits.ts'
import type { ServerFault } from '../../protocol/codes.ts'
import type { Memory } from '../../util/memory.ts'
import type { Sessions } from '../sessions.ts'
import type { Access } from './access.ts'
import type { FetchQueue } from './fetch-queue.ts'

/** What it takes to ask servers for their tools. */
export interface DiscoveryContext {
  limits: Limits
  signal: AbortSignal
  queue: FetchQueue
  memory?: Memory
  waitUntil(work: Promise<unknown>): void
  /** Passes an error to the operator's `onError`. */
  report(error: unknown): void
}

/** What all the MCP servers of one request share. */
export interface McpContext extends DiscoveryContext, Access {
  sessions: Sessions
  /** The id of the user message that is being answered. */
  turnId: string
  onUnavailable(server: string, reason: ServerFault): void
}
