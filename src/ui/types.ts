// The types that every entry point of the widget exports. None of them may need a framework.
import type { ToolCallInfo } from '../client/types.ts'
import type { ToolProgress } from '../protocol/events.ts'
import type { ChatStrings } from './strings.ts'

export type { ChatErrorCode } from '../client/errors.ts'
export type {
  Attachment,
  ChatClient,
  ChatSnapshot,
  ChatSnapshot as ChatState,
  ChatStatus,
  Draft,
  PageContext,
  PageTool,
  PastChat,
  Rating,
  TokenSource,
  ToolCallInfo,
} from '../client/types.ts'
export type { ChatStrings }

/** A tool call, as a card of your own gets it. */
export interface ToolCallView extends ToolCallInfo {
  /** `queued` is answered, while another pause is not. `stopped` has no result from its tool. */
  state: 'running' | 'paused' | 'queued' | 'done' | 'failed' | 'declined' | 'stopped' | 'notRun'
  /** Whether it is a write that was sent and whose outcome is unknown. */
  mayHaveRun: boolean
  /** Its server's latest report, while it runs. */
  progress?: ToolProgress
}

/** How the widget looks, and what it offers. */
export interface WidgetOptions {
  /** A button in the corner of the window that opens the chat, in place of an inline chat. */
  launcher?: boolean
  /** Whether the launcher's panel is open. */
  open?: boolean
  /** Without one, the system's preference applies. */
  theme?: 'light' | 'dark'
  /** Offers thumbs and a comment under each stored answer. */
  feedback?: boolean
  /** Prompts to offer in an empty chat. */
  suggestions?: readonly string[]
  /** Replaces any of the widget's words. */
  strings?: Partial<ChatStrings>
}
