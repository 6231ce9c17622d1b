/**
 * - `sessionless`: MCP 2025-11-25, no session. It predates cache hints.
 * - `session`: MCP 2025-11-25, and each client must open a session.
 * - `modern`: MCP 2026-07-28 and the older revision; its tool list may be kept for a minute.
 * - `uncached`: the same, but with the SDK's default, which allows no caching.
 */
export type ServerKind = 'sessionless' | 'session' | 'modern' | 'uncached'

export type Api = 'chat-completions' | 'responses' | 'messages'

/** What one sample asks of a contestant. */
export interface Workload {
  /** The model's wire format. Only chat completions has a script for tool calls. */
  api: Api
  servers: ServerKind
  serverCount: number
  toolsPerServer: number
  /** How long every upstream takes to begin its reply. */
  latencyMs: number
  /** Messages in the request, the question included. */
  messages: number
  /** Tools that the model calls at once before it answers, each on its own server. */
  calls: number
  toolMs: number
  resultChars: number
  tokens: number
  /** Time between tokens. 0 is a burst. */
  paceMs: number
  runsAtOnce: number
  /** Makes it a stored chat, which its user turns to this long before they send. */
  openMs?: number
  /** Turns of this same workload that the chat has had, on the same page. */
  earlierTurns: number
  // The rest are for Backchannel alone.
  jwt?: boolean
  /** With `jwt`: a tenant, both budgets, an admin key and every hook. */
  operator?: boolean
  /** How the servers are reached: with a fixed header, or each user's connected account. */
  credentials?: 'header' | 'oauth'
  limits?: Record<string, number>
  /** Runs in a thread that already holds this many messages. */
  storedMessages?: number
  /** Runs workers/row-counter.ts in place of the product's entry. */
  countRows?: boolean
}

export const DEFAULT_WORKLOAD: Workload = {
  api: 'chat-completions',
  servers: 'sessionless',
  serverCount: 3,
  toolsPerServer: 20,
  latencyMs: 40,
  messages: 1,
  calls: 0,
  toolMs: 100,
  resultChars: 500,
  tokens: 20,
  paceMs: 0,
  runsAtOnce: 1,
  earlierTurns: 0,
}

/** The same work with no waiting, to warm up quickly. */
export const hurried = (workload: Workload): Workload => ({
  ...workload,
  latencyMs: 0,
  openMs: workload.openMs && 0,
  toolMs: 0,
  paceMs: 0,
})

export const times = <Item>(length: number, make: (index: number) => Item) =>
  Array.from({ length }, (_, index) => make(index))
