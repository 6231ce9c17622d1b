import { inject, type ComputedRef, type InjectionKey, type VNode } from 'vue'
import type { ToolCallInfo } from '../../client/types.ts'
import type { ToolProgress } from '../../protocol/events.ts'
import type { ChatStrings } from '../strings.ts'
import type { ChatService } from './service.ts'

/** A tool call, as the `tool` slot gets it. */
export interface ToolCallView extends ToolCallInfo {
  /** `queued` is answered, while another pause is not. `stopped` has no result from its tool. */
  state: 'running' | 'paused' | 'queued' | 'done' | 'failed' | 'declined' | 'stopped' | 'notRun'
  /** Whether it is a write that was sent and whose outcome is unknown. */
  mayHaveRun: boolean
  /** Its server's latest report, while it runs. */
  progress?: ToolProgress
}

interface WidgetContext {
  chat: ChatService
  strings: ComputedRef<ChatStrings>
  /** The application's card for a call, or else the widget's own. */
  toolCard(props: { call: ToolCallView }): VNode
}

export const WIDGET: InjectionKey<WidgetContext> = Symbol()

/** The chat and the words of the widget that a component is in. */
export const useWidget = () => inject(WIDGET) as WidgetContext
