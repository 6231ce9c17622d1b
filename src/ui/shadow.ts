import { h, render, shallowRef } from 'vue'
import type { ChatClient } from '../client/types.ts'
import type { ToolCallView, WidgetOptions } from './types.ts'
import ChatWidget from './vue/ChatWidget.vue'
import { toService, type ChatService } from './vue/service.ts'
import SlottedCard from './vue/SlottedCard.vue'

interface ShadowOptions extends WidgetOptions {
  service: ChatClient
  /** Whether the page may have its own card for a tool call. */
  hasOwnCards: boolean
  onOpenChange?(open: boolean): void
}

/**
 * Puts the widget in the shadow root of `host`, for pages that do not use Vue. Returns a function
 * that draws it with some options, or takes it away if given none.
 *
 * @param onCard Hears of each call that is shown or changes, and without `call` of one that goes.
 *   A child of `host` with that `slot` takes the place of the call's card.
 */
export function createShadowWidget(
  host: HTMLElement,
  onCard: (slot: string, call?: ToolCallView) => void,
) {
  const root = (host.shadowRoot ?? host.attachShadow({ mode: 'open' })) as unknown as Element
  const hasOwnCards = shallowRef(false)
  const tool = ({ call }: { call: ToolCallView }) =>
    hasOwnCards.value ? [h(SlottedCard, { call, report: onCard })] : []
  let shown: { client: ChatClient; service: ChatService; controller: AbortController } | undefined

  return (options?: ShadowOptions): void => {
    // React's hook gives a new object after each change, but always the same functions.
    const isOtherClient = options?.service.subscribe !== shown?.client.subscribe
    if (isOtherClient) {
      render(null, root)
      shown?.controller.abort()
      shown = undefined
    }
    if (!options) return
    const { service: client, hasOwnCards: hasCards, onOpenChange, ...rest } = options
    hasOwnCards.value = hasCards
    if (!shown) {
      const controller = new AbortController()
      shown = { client, controller, service: toService(client, controller.signal) }
    }
    const props = { ...rest, service: shown.service, 'onUpdate:open': onOpenChange }
    render(h(ChatWidget, props, { tool }), root)
  }
}
