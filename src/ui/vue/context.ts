import { inject, type ComputedRef, type InjectionKey, type VNode } from 'vue'
import type { ChatStrings } from '../strings.ts'
import type { ToolCallView } from '../types.ts'
import type { ChatService } from './service.ts'

interface WidgetContext {
  chat: ChatService
  strings: ComputedRef<ChatStrings>
  /** Whether answers get thumbs. */
  takesFeedback: ComputedRef<boolean>
  /** The application's card for a call, or else the widget's own. */
  toolCard(props: { call: ToolCallView }): VNode
}

export const WIDGET: InjectionKey<WidgetContext> = Symbol()

/** The chat and the words of the widget that a component is in. */
export const useWidget = () => inject(WIDGET) as WidgetContext
