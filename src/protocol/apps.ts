// MCP Apps: a tool's result can come with a view, which is HTML from its server.
import type { ContentPart } from '@ag-ui/core'

/** The `activityType` that AG-UI clients know an MCP App by. */
export const APP_ACTIVITY = 'mcp-apps'

/** The tool by which a view, or the model, reads a resource. It takes `{ uri }`. */
export const READ_RESOURCE = 'resources/read'

/** What the model reads of a result that is wholly for the user or for a view. */
export const USER_ONLY_NOTE = '[The result is for the user, who is shown it. You are not.]'

/** The `content` of an app's activity. */
export type AppContent = {
  /** The view's `ui://` address. */
  resourceUri: string
  /** The server's name in `MCP_SERVERS`. */
  serverId: string
  /** The call whose result the view shows. */
  toolCallId: string
}

/** A view, ready to be shown. */
export interface AppView {
  html: string
  /** Of the page that runs it, whose policy allows only the hosts that the view declares. */
  sandboxUrl: string
}

/** What a view asks of its own server. */
export interface AppCall {
  /** The id of the view's activity message. */
  messageId: string
  /** As its server names it. */
  tool: string
  args: Record<string, unknown>
}

/** What a view's call came to. */
export interface AppResult {
  content: string | ContentPart[]
  metadata?: { error?: string; structured?: unknown; userContent?: ContentPart[] }
}

/** A call that waits for the user, as every write does, has to be made in a run. */
export type AppReply = AppResult | { needsRun: true }
