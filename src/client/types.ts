import type { ContentPart, ImagePart, Tool } from '@ag-ui/core'
import type { MaybeRefOrGetter, Ref } from 'vue'
import type { Interrupt, Message, Notice, ToolProgress } from '../protocol/events.ts'
import type { ChatError } from './errors.ts'

type Token = string | null | undefined

/** On a later `initialize()` an omitted option keeps its value, but for `metadata`. `undefined` resets one. */
export interface ChatOptions {
  /** Where the Worker is. */
  url?: string
  /** A bearer token, or a function that is asked for one on each request. */
  token?: Token | (() => Token | Promise<Token>)
  /** Opens this thread, in place of the scope's own chat, which `null` or `undefined` brings back. */
  threadId?: string | null
  /** Gives each value, such as a record's id, its own chats. */
  scope?: string | number | null
  tools?: readonly PageTool[]
  /** Its `mcp__` keys reach MCP servers, and never the model. Read at each `send()`. */
  metadata?: MaybeRefOrGetter<object | null | undefined>
  /** `false` keeps chats in the page only. */
  persist?: boolean
}

/** A tool that the model may call, and that runs in the page. */
export interface PageTool extends Tool {
  /** The model gets what this returns, or the message of what it throws. */
  execute(args: Record<string, unknown>, call: { signal: AbortSignal }): unknown
}

export type ChatStatus = 'idle' | 'loading' | 'running' | 'reconnecting' | 'paused'

export interface Draft {
  text: string
  images: ImagePart[]
}

export interface ChatState {
  threadId: string
  messages: Message[]
  status: ChatStatus
  error: ChatError | undefined
  /** The pauses that still need an answer. */
  interrupts: Interrupt[]
  /** The latest progress of each running tool call, by its id. */
  progress: Record<string, ToolProgress>
  /** What the latest run had to do without: a server, or older history. */
  notices: Exclude<Notice, { name: 'tool_progress' }>[]
  /** What the user has typed and attached. A refused message returns here. */
  draft: Draft
}

export interface ToolCallInfo {
  id: string
  /** The tool's own name, without its server's. */
  name: string
  /** Absent for a page tool. */
  server?: string
  title?: string
  /** Absent until the model has written all of them. */
  args?: Record<string, unknown>
  result?: string | ContentPart[]
  /** Why the call failed: a tool error code. */
  error?: string
}

export interface PastChat {
  id: string
  title: string
  createdAt: string
  updatedAt: string
}

type ReadonlyRefs<T> = { readonly [Key in keyof T]: Readonly<Ref<T[Key]>> }

export interface ChatService extends ReadonlyRefs<ChatState> {
  /** Whether chats are stored on the server. */
  readonly persist: Readonly<Ref<boolean>>
  initialize(options?: ChatOptions): void
  /** Resolves when the turn ends or pauses. Rejects if the message could not be sent. */
  send(text: string, images?: ImagePart[]): Promise<void>
  stop(): Promise<void>
  /** Repeats what failed, goes on with a turn that broke off, or else replaces the last answer. */
  retry(): Promise<void>
  /** Answers a pause with `{ approved }` or a form's values. No payload declines it. */
  respond(interruptId: string, payload?: unknown): Promise<void>
  newChat(): void
  /** One page of this scope's stored chats, latest first. */
  listChats(cursor?: string): Promise<{ threads: PastChat[]; nextCursor?: string }>
  openChat(threadId: string): void
  deleteChat(threadId: string): Promise<void>
  /** For logout: forgets the chats, the client key and all options but `url` and `persist`. */
  reset(): void
  /** Listens to the current chat's tool results. Returns a function that stops listening. */
  onToolResult(listener: (call: ToolCallInfo) => void): () => void
  /** Restores the chat and follows other tabs. `initialize()` and the widget call it. */
  connect(): void
  /** Stops following other tabs, so that a service no longer in use can be collected. */
  disconnect(): void
}
