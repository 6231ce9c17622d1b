import type { ContentPart, Interrupt, Message, RunFinishedOutcome, TokenUsage } from '@ag-ui/core'
import type { APP_ACTIVITY, AppContent } from './apps.ts'
import type { RunErrorCode, ServerFault, ToolErrorCode } from './codes.ts'
import type { Source } from './sources.ts'

/** How far a running call has come, as its server reports it. */
export interface ToolProgress {
  toolCallId: string
  progress: number
  total?: number
  message?: string
}

/** The `metadata` of a call that the service runs. A page tool's call has none. */
export type ToolOrigin = {
  /** The server's name in `MCP_SERVERS`. */
  server: string
  /** The tool's name on that server. */
  tool: string
  title?: string
  /** Unless this is `true`, the call is a write. Calls stored by version 0.1 lack it. */
  readOnly?: boolean
  /** Set if the view of an MCP App made the call, and not the model. */
  fromApp?: true
}

/** Events that tell of the run itself, and add nothing to its messages. */
export type Notice =
  | { type: 'CUSTOM'; name: 'tool_progress'; value: ToolProgress }
  | { type: 'CUSTOM'; name: 'server_unavailable'; value: { server: string; reason: ServerFault } }
  | { type: 'CUSTOM'; name: 'history_trimmed'; value: { keptMessages: number } }
  | {
      type: 'CUSTOM'
      name: 'content_skipped'
      value: { kinds: ('image' | 'audio' | 'video' | 'document')[] }
    }

/** What a result holds for the client alone. The model never gets it. */
export type ClientData = {
  /** The tool's `structuredContent`. An integer too large for a number is a string. */
  structured?: unknown
  /** The blocks whose `audience` leaves out the assistant. */
  userContent?: ContentPart[]
}

/** The `metadata` of a tool result. Send its `error`, `sent` and `scope` back with the history. */
export type ResultMetadata = ClientData & {
  /** Why the call failed. Absent if it did not. */
  error?: ToolErrorCode
  /** Whether the call reached its server. Given only where `error` would suggest otherwise. */
  sent?: boolean
  /** A salted digest of the metadata that the call ran with. */
  scope?: string
  /** The pages that the result links to. */
  sources?: Source[]
}

/** The result of a call, or its failure. */
export interface ToolResultEvent {
  type: 'TOOL_CALL_RESULT'
  messageId: string
  toolCallId: string
  role: 'tool'
  content: string | ContentPart[]
  metadata?: ResultMetadata
}

/** Every run ends with exactly one of these. */
export type LastEvent =
  | {
      type: 'RUN_FINISHED'
      threadId: string
      runId: string
      outcome: RunFinishedOutcome
      usage?: TokenUsage[]
    }
  | { type: 'RUN_ERROR'; code: RunErrorCode; message: string; usage?: TokenUsage[] }

/** The part of AG-UI 1.0 that the service emits. */
export type RunEvent =
  | { type: 'RUN_STARTED'; threadId: string; runId: string; protocolVersion: string }
  | { type: 'MESSAGES_SNAPSHOT'; messages: Message[] }
  | {
      type: 'TEXT_MESSAGE_START'
      messageId: string
      role: 'assistant'
      /** Present when the run's metadata is not that of the last tool result. */
      metadata?: Pick<ResultMetadata, 'scope'>
    }
  | { type: 'REASONING_MESSAGE_START'; messageId: string; role: 'reasoning' }
  | { type: 'TEXT_MESSAGE_CONTENT' | 'REASONING_MESSAGE_CONTENT'; messageId: string; delta: string }
  /** `sources` are the pages that the provider cited. */
  | { type: 'TEXT_MESSAGE_END'; messageId: string; metadata?: { sources: Source[] } }
  | {
      type: 'REASONING_START' | 'REASONING_MESSAGE_END' | 'REASONING_END'
      messageId: string
    }
  | {
      type: 'REASONING_ENCRYPTED_VALUE'
      subtype: 'tool-call' | 'message'
      entityId: string
      encryptedValue: string
    }
  | {
      type: 'TOOL_CALL_START'
      toolCallId: string
      toolCallName: string
      parentMessageId: string
      metadata?: ToolOrigin
    }
  | { type: 'TOOL_CALL_ARGS'; toolCallId: string; delta: string }
  | { type: 'TOOL_CALL_END'; toolCallId: string }
  | ToolResultEvent
  /** Follows a result that has a view. */
  | {
      type: 'ACTIVITY_SNAPSHOT'
      messageId: string
      activityType: typeof APP_ACTIVITY
      content: AppContent
      metadata: Pick<ResultMetadata, 'scope'>
    }
  | Notice
  | LastEvent

export type { Interrupt, Message }

/** Whether this event ends its run. */
export function isLastEvent(event: RunEvent): event is LastEvent {
  return event.type === 'RUN_FINISHED' || event.type === 'RUN_ERROR'
}
