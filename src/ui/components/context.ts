import { inject, type ComputedRef, type InjectionKey, type VNode } from 'vue'
import type { ChatService, ToolCallInfo } from '../../client/types.ts'
import type { ChatStrings } from '../strings.ts'
import type { ToolProgress } from '../../protocol/events.ts'

export interface ToolCallView extends ToolCallInfo {
  state: 'running' | 'paused' | 'queued' | 'done' | 'failed' | 'declined' | 'stopped' | 'notRun'
  progress?: ToolProgress
}

interface WidgetContext {
  chat: ChatService
  strings: ComputedRef<ChatStrings>
  /** The application's card for a call, or else the widget's own. */
  toolCard(props: { call: ToolCallView }): VNode
}

export const WIDGET: InjectionKey<WidgetContext> = Symbol()

export const useWidget = () => inject(WIDGET) as WidgetContext
