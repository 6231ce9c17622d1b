import type { ContentPart, DocumentPart, ImagePart, Tool } from '@ag-ui/core'
import type { Interrupt, Message, Notice, ToolProgress } from '../protocol/events.ts'
import type { AppCall, AppContent, AppResult, AppView } from '../protocol/apps.ts'
import type { ToolErrorCode } from '../protocol/codes.ts'
import type { ConnectionStatus, ConnectionSummary } from '../protocol/connections.ts'
import type { ChatError } from './errors.ts'

type Token = string | null | undefined

/** A bearer token, or a function that is asked for one on each request. */
export type TokenSource = Token | (() => Token | Promise<Token>)

/**
 * What `initialize()` takes. An omitted option keeps its value, except `metadata`, which is
 * cleared. An option that is given as `undefined` is reset.
 */
export interface ChatOptions {
  /** Where the Worker is. By default, the page's origin. */
  url?: string
  /** A bearer token, or a function that is asked for one on each request. */
  token?: TokenSource
  /** Opens this thread in place of the scope's own chat, which `null` or `undefined` brings back. */
  threadId?: string | null
  /** Gives each value, such as a record's id, its own chats. */
  scope?: string | number | null
  /** Tools that run in the page. */
  tools?: readonly PageTool[]
  /** Its `mcp__` keys reach MCP servers, and never the model. It is read at each `send()` and `warm()`. */
  metadata?: object | null | (() => object | null | undefined)
  /** What the model may know of the page, if `MODEL_CONTEXT` allows it. It is read at each `send()`. */
  context?: PageContext | null | (() => PageContext | null | undefined)
  /**
   * What the chat is about, such as "Ticket 42". It shows in the header and on approvals, and is
   * sent nowhere. A change of `scope` clears it.
   */
  scopeLabel?: string | null
  /** `false` keeps chats in the page only, so that the service stores no message. */
  persist?: boolean
}

/** A tool that the model may call, and that runs in the page. */
export interface PageTool extends Tool {
  /** The model gets what this returns, or the message of what it throws. `signal` aborts on Stop. */
  execute(args: Record<string, unknown>, call: { signal: AbortSignal }): unknown
}

/** What a chat is doing. `paused` means that it waits for the user to answer its `interrupts`. */
export type ChatStatus = 'idle' | 'loading' | 'running' | 'reconnecting' | 'paused'

/** An image, or a file such as a PDF. A file's name is its `metadata.filename`. */
export type Attachment = ImagePart | DocumentPart

/** What the page tells the model of itself: values by their description, or AG-UI's entries. */
export type PageContext =
  | Readonly<Record<string, unknown>>
  | readonly { description: string; value: unknown }[]

/** A message that has not been sent. */
export interface Draft {
  /** What was typed. */
  text: string
  /** What was attached: images, and files too. */
  images: Attachment[]
}

/** The chat that is shown, at one moment. A field keeps its identity until it changes. */
export interface ChatSnapshot {
  /** Changes whenever another chat is shown. Use it as the key of a chat's view. */
  chatKey: string
  /** The id of the chat's thread. */
  threadId: string
  /** The chat, as AG-UI messages. A message keeps its identity until it changes. */
  messages: Message[]
  /** What the chat is doing. */
  status: ChatStatus
  /** The latest failure. */
  error: ChatError | undefined
  /** The pauses that still need an answer. */
  interrupts: Interrupt[]
  /** The latest progress of each running tool call, by its id. */
  progress: Record<string, ToolProgress>
  /** What the latest run had to do without: a server, older history or an attachment. */
  notices: Exclude<Notice, { name: 'tool_progress' }>[]
  /** What the user has typed and attached. A message that could not be sent returns here. */
  draft: Draft
  /** Whether the service stores chats. */
  persist: boolean
  /** The `scopeLabel` option. */
  scopeLabel: string | undefined
  /** The label that the latest turn began with. Its approvals are for that record. */
  turnLabel: string | undefined
}

/** A tool call, and its result once it has one. */
export interface ToolCallInfo {
  /** The call's id. Some models use one again in a later step. */
  id: string
  /** The tool's own name, without its server's. */
  name: string
  /** The MCP server's name. Absent for a page tool. */
  server?: string
  /** The tool's name for people, if its server gives one. */
  title?: string
  /** Set if the view of an MCP App made the call, and not the model. */
  fromApp?: true
  /** Absent until the model has written all of them. An integer too large for a number is a string. */
  args?: Record<string, unknown>
  /** What the tool returned, or why it failed. */
  result?: string | ContentPart[]
  /** The tool's `structuredContent`. An integer too large for a number is a string. */
  structured?: unknown
  /** The parts of the result that are for the user alone. They are not in `result`. */
  userContent?: ContentPart[]
  /** Set if the call failed. */
  error?: ToolErrorCode
}

/** What the user thinks of an answer. `null` takes a rating back. */
export type Rating = 'up' | 'down' | null

/** A stored chat, as it is listed. */
export interface PastChat {
  /** Its thread id, for `openChat()` and `deleteChat()`. */
  id: string
  /** The start of its first message, unless it was renamed. */
  title: string
  /** When it began, in ISO 8601. */
  createdAt: string
  /** When it was last used, in ISO 8601. */
  updatedAt: string
}

/** A chat with no user interface. No method needs `this`, so each can be passed around. */
export interface ChatClient<Options = ChatOptions> {
  /** The chat that is shown. Returns the same object until something changes. */
  getSnapshot(): ChatSnapshot
  /** Calls `listener` after each change. Returns a function that stops that. */
  subscribe(listener: () => void): () => void
  /** Changes the text or the images of the draft. */
  setDraft(changes: Partial<Draft>): void
  /** Sets options. Call it as often as you like. */
  initialize(options?: Options): void
  /** Replaces the token, and leaves the metadata and every other option alone. */
  setToken(token: TokenSource): void
  /**
   * Lets the service get ready for a message, so that its answer starts sooner. Call it when the
   * user turns to the composer. It changes nothing in the chat, never rejects, and sends at most
   * one request a minute for one chat and one set of metadata.
   */
  warm(): Promise<void>
  /** Resolves when the turn ends or pauses. Rejects if the message could not be sent. */
  send(text: string, images?: Attachment[]): Promise<void>
  /**
   * Replaces a user message and all that follows it, and resolves or rejects as `send()` does.
   * Rejects with `has_effects` if a write was sent since. Without `images`, the message keeps its own.
   */
  edit(messageId: string, text: string, images?: Attachment[]): Promise<void>
  /** Stops the run, and keeps the text so far. */
  stop(): Promise<void>
  /** Repeats what failed, goes on with a turn that broke off, or else replaces the last answer. */
  retry(): Promise<void>
  /** Answers a pause with `{ approved }` or a form's values. No payload declines it. */
  respond(interruptId: string, payload?: unknown): Promise<void>
  /** Rates an answer of the stored chat. Its message then has `metadata.feedback`. */
  rate(messageId: string, rating: Rating, comment?: string): Promise<void>
  /** Starts an empty chat in this scope. */
  newChat(): void
  /** One page of this scope's stored chats, latest first. `search` keeps those whose title has its words. */
  listChats(cursor?: string, search?: string): Promise<{ threads: PastChat[]; nextCursor?: string }>
  /** Makes a stored chat this scope's current one. */
  openChat(threadId: string): void
  /** Gives a stored chat another title. */
  renameChat(threadId: string, title: string): Promise<void>
  /** Erases a stored chat. One that is gone already counts as erased. */
  deleteChat(threadId: string): Promise<void>
  /**
   * An image, audio or file of a message, as a `data:` URL. A stored chat holds references, which
   * this fetches. Resolves to `undefined` for text, and for an address outside the service.
   */
  loadMedia(part: ContentPart): Promise<string | undefined>
  /** The view of an MCP App, from the `content` of its activity message. */
  loadApp(app: AppContent): Promise<AppView>
  /**
   * Makes a call for the view of an MCP App in the stored chat. A write waits until the chat is
   * idle, and then pauses it for approval. `signal` gives up the waiting.
   */
  callFromApp(call: AppCall, signal?: AbortSignal): Promise<AppResult>
  /** The servers that take the user's own account, and whether each is connected. */
  listConnections(): Promise<ConnectionSummary[]>
  /** Opens a server's sign-in in a popup, so call it in a click. `getConnection()` tells how that goes. */
  connectAccount(server: string): Promise<void>
  /** How far the user has come in connecting a server. */
  getConnection(server: string): Promise<ConnectionStatus>
  /** Revokes and forgets the user's account with a server. */
  disconnectAccount(server: string): Promise<void>
  /**
   * For logout. Forgets the chats, the drafts, the client key and all options but `url` and
   * `persist`. Other tabs drop their chats and their token.
   */
  reset(): void
  /** Hears each tool result once, while its chat is shown. Returns a function that stops that. */
  onToolResult(listener: (call: ToolCallInfo) => void): () => void
  /** Restores the chat, and follows other tabs and the network. `initialize()` calls it. */
  connect(): void
  /** Stops all requests, page tools and listening. A stored run goes on in the service. */
  disconnect(): void
}
