import type { ContentPart, Message, TokenUsage } from '@ag-ui/core'
import type { Metadata } from '../metadata/index.ts'
import type { RunErrorCode, ToolErrorCode } from '../protocol/codes.ts'
import type { UserContext } from './user.ts'

/** What every hook is told. */
export interface HookContext<Env = object> extends UserContext<Env> {
  /** As the client sent it. */
  threadId: string
  /** As the client sent it. */
  runId: string
}

/** What `beforeRun` is told. */
export interface BeforeRunContext<Env = object> extends HookContext<Env> {
  /** In a thread, the new messages and one that is edited or resent. On `/agent`, all. */
  messages: Message[]
  /** The run's fields and pins. */
  metadata: Metadata
}

/** What a user thinks of an answer. */
export interface Feedback {
  /** The id of the assistant's message. */
  messageId: string
  /** `null` takes an earlier rating back. */
  rating: 'up' | 'down' | null
  comment?: string
}

/** What `onFeedback` is told. `runId` is that of the run which made the answer. */
export type FeedbackReport<Env = object> = HookContext<Env> & Feedback

/** A call to an MCP server or a local tool. */
export interface ToolCallInfo {
  /** Its `toolCallId` in the chat. */
  id: string
  /** The server's name in `MCP_SERVERS`, or `local`. */
  server: string
  /** The tool's name on that server. */
  tool: string
  /** Empty if the model did not write a JSON object. */
  args: Record<string, unknown>
}

/** What a tool answered. What `toolResult` leaves out of one that it returns goes nowhere. */
export interface ToolResult {
  /** What the model reads, the client shows and a thread stores. It is parts if it holds media. */
  content: string | ContentPart[]
  /** The tool's `structuredContent`, for the client. `content` may hold it as text too. */
  structured?: unknown
  /** The blocks that are for the user alone. */
  userContent?: ContentPart[]
}

/** What `toolResult` is told. */
export interface ToolResultContext<Env = object> extends HookContext<Env> {
  call: ToolCallInfo
  /** For a tool that reported an error, `content` is its message. */
  result: ToolResult
}

/** What `onToolCall` is told. */
export interface ToolCallReport<Env = object> extends HookContext<Env> {
  call: ToolCallInfo
  /** The run's fields and pins. Empty if the call's own run had ended, as metadata is not stored. */
  metadata: Metadata
  /** `unanswered`: the user was asked, and moved on. `none`: the user was not asked. */
  decision: 'approved' | 'declined' | 'unanswered' | 'none'
  /** `success`, or why the call failed. */
  outcome: 'success' | ToolErrorCode
  /** How long the tool took. 0 if the call was not made. */
  ms: number
}

/** What `onRunEnd` is told. */
export interface RunReport<Env = object> extends HookContext<Env> {
  /** The model that answered last, if any did. */
  model: string | undefined
  /** Of all the run's requests. `estimated` if the provider did not report all of it. */
  usage: TokenUsage & { estimated?: true }
  /** `interrupt` is a pause, and `cancelled` a stop. */
  outcome: 'success' | 'interrupt' | 'cancelled' | 'error'
  /** The code of the `RUN_ERROR`. */
  error?: RunErrorCode
}

/** A tool that runs in the Worker. */
export interface LocalTool<Env = object> {
  /** Tells the model what it is for. */
  description: string
  /** A JSON Schema of its arguments, which are checked against it. */
  inputSchema: Record<string, unknown>
  /** Unless this is `true`, each call waits for the user's approval. */
  readOnly?: boolean
  /** Returns text, or a value that the model reads as JSON. Throw a `ToolError` to explain a failure. */
  execute(args: Record<string, unknown>, context: LocalToolContext<Env>): unknown
}

/** What a local tool is told besides its arguments. */
export interface LocalToolContext<Env = object> extends UserContext<Env> {
  /** The run's fields and pins, without `mcp__`. */
  metadata: Metadata
  /** Aborts when the run is stopped, or after `toolSeconds`. */
  signal: AbortSignal
}
