import type { ContentPart } from '@ag-ui/core'
import type { MCPRequestMetaInput } from '@tanstack/ai'
import type { LocalToolContext } from '../config/hooks.ts'
import type { AppContent } from '../protocol/apps.ts'
import type { ClientData, ToolOrigin, ToolProgress } from '../protocol/events.ts'
import type { Source } from '../protocol/sources.ts'
import type { Policy } from './policy.ts'

/**
 * Where tools come from: an MCP server, the operator's code, or the page. A source only lists and runs them. Policy,
 * approval and `_meta` are the `Toolbox`'s, so they are the same for every source.
 */
export interface ToolSource {
  /** The operator's rules for these tools. Absent for the page, which runs its own. */
  policy?: Policy
  /** The tools on offer now. A source that is down offers none. */
  list(options: ListOptions): Promise<Tool[]>
  /** Does ahead of a run what that run would otherwise wait for. Never rejects. */
  warm?(): Promise<void>
  /** What the source itself tells the model. Known once it has listed its tools. */
  instructions?: string
  /** Lets go of connections. Never rejects. */
  close?(): Promise<void>
}

export interface ListOptions {
  /** Whether one of the tools is about to be called, which is worth waiting for. */
  needed: boolean
  /** Gets the last list, if the source has to ask for a new one and expects it to be the same. */
  onGuess?(tools: Tool[]): void
}

export interface Tool {
  /** What the model is told of it. */
  definition: { name: string; description: string; inputSchema: Record<string, unknown> }
  /** Absent for a page tool. */
  origin?: ToolOrigin
  /** Made by the service and switched on by its own setting, so `tools.allow` need not name it. */
  builtIn?: boolean
  /** Stands in for all the tools of a source that the user has yet to connect. */
  connects?: boolean
  /** Whether it may be held back until the model searches for it. */
  searchable?: boolean
  /** Kept from the model, as its server meant it only for its own app. */
  hidden?: boolean
  /** Whether the views of its own source may call it. */
  openToApps?: boolean
  /** What shows its results, if it is an MCP App. */
  view?: { uri: string; load(invocation: Invocation): Promise<ViewResource> }
  /** Gets ready for a call while the model still writes the arguments. */
  prepare?(): void
  /** Rejects with a `CallError`, and promptly once the signal aborts. */
  call(invocation: Invocation): Promise<CallOutcome>
}

/** A tool that its policy permits. The page's tools and `find_tools` have no policy. */
export interface OfferedTool {
  tool: Tool
  policy: Policy | undefined
}

/** The HTML of a view, and the hosts that it says it needs. */
export interface ViewResource {
  html: string
  csp: Partial<Record<`${'connect' | 'resource' | 'frame' | 'baseUri'}Domains`, string[]>>
}

/** One call of a tool. */
export interface Invocation extends CallObserver {
  /** An integer too long for a double is a `JSON.rawJSON()`, so it is sent with all its digits. */
  args: Record<string, unknown>
  /** The user's answers, if the tool asked for input. */
  input: InputReply | undefined
  /** Whether a view gets the result, so that its data need not be put in words. */
  isForView: boolean
  /** A copy of the run's metadata and user, for the operator's own code. */
  context(): Omit<LocalToolContext, 'signal'>
  /** Makes a request's `_meta`, which is all that a server may be told of the metadata. */
  meta(request: MCPRequestMetaInput): Promise<Record<string, unknown> | undefined>
}

/** What the maker of a call gives it, and learns of it on the way. */
export interface CallObserver {
  signal: AbortSignal
  /** The same for calls that the model made together, without seeing each other's results. */
  stepId: string
  /** Called just before the call leaves. If this throws, it does not leave. */
  onSend(): void
  /** Called for each piece of a reply. If this throws a `CallError`, the call fails with it. */
  onRead(bytes: number): void
  onProgress(progress: Omit<ToolProgress, 'toolCallId'>): void
}

export interface CallResult extends ClientData {
  type: 'result'
  content: ToolContent
  sources?: Source[]
  /** The view that is to show it. */
  app?: Omit<AppContent, 'toolCallId'>
}

export type CallOutcome =
  | CallResult
  /** The call goes on once the user has answered. */
  | { type: 'pause'; wait: Wait }
  /** The client runs it, and brings the result with its next run. */
  | { type: 'client' }

/** Plain text, or parts if there is media among it. */
export type ToolContent = string | ContentPart[]

/** What a paused call waits for. */
export type Wait =
  | { reason: 'tool_call' }
  | { reason: 'input_required'; forms: Form[]; requestState: string | undefined }
  | { reason: 'authorization_required'; server: string; description?: string; held?: CallState }

/** What has happened to a call so far. It is kept while the user connects an account. */
export interface CallState {
  /** The user's answer. Absent if they were not asked. */
  approved?: boolean
  /** The user's answers to the tool's forms. */
  input?: InputReply
  /** Whether it has been to its tool already, which then asked for input. */
  sentBefore?: boolean
  /** How often it has waited for the user to connect. */
  authorizations?: number
  /** For a call whose whole purpose is to connect: the name of the source. */
  connects?: string
}

/** A question that a tool has for the user. */
export interface Form {
  /** The tool's own name for it. */
  key: string
  message: string
  schema: Record<string, unknown>
  /** If present, the user is to answer on this page, and there are no fields. */
  url?: string
}

export type FormResponse =
  | { action: 'accept'; content?: Record<string, unknown> }
  | { action: 'decline' | 'cancel' }

/** What goes back to a tool that asked for input. */
export interface InputReply {
  /** By each form's `key`. */
  inputResponses?: Record<string, FormResponse>
  /** Whatever the tool wanted to be reminded of. */
  requestState: string | undefined
}
