/**
 * The chat widget for React, and its service.
 *
 * @example
 * ```tsx
 * import { ChatWidget, useChatService } from 'backchannel/react'
 *
 * export function Assistant({ id }: { id: string }) {
 *   const { initialize } = useChatService()
 *   useEffect(() => initialize({ url, scope: id, metadata: { mcp__id: id } }), [initialize, id])
 *   return <ChatWidget />
 * }
 * ```
 * @module
 */
import { createElement, useEffect, useMemo, useRef, useState, useSyncExternalStore } from 'react'
import type { DetailedHTMLProps, HTMLAttributes, ReactElement, ReactNode } from 'react'
import { inBrowser } from '../client/browser.ts'
import { createClient } from '../client/client.ts'
import { emptyChat, toSnapshot } from '../client/state.ts'
import type { ChatClient, ChatSnapshot } from '../client/types.ts'
import type { BackchannelChat } from './element.ts'
import { createShadowWidget } from './shadow.ts'
import type { ToolCallView, WidgetOptions } from './types.ts'

export { createChatClient } from '../client/client.ts'
export { ChatError } from '../client/errors.ts'
export type { ChatOptions } from '../client/types.ts'
export type * from './types.ts'

/** The chat's state at this render, and its methods, which never change. */
export type ChatService = ChatClient & ChatSnapshot

/** The props of {@link ChatWidget}. */
export interface ChatWidgetProps
  extends WidgetOptions, Pick<HTMLAttributes<HTMLElement>, 'id' | 'className' | 'style'> {
  /** By default, the page's shared service. */
  service?: ChatClient
  /** Replaces a tool's card. Where it returns nothing, the default card shows. */
  renderTool?(call: ToolCallView): ReactNode
  /** Called when the user opens or closes the launcher's panel. */
  onOpenChange?(open: boolean): void
}

/** What a server renders with, and the browser too until it has hydrated. */
const SERVER_SNAPSHOT = toSnapshot(emptyChat('', '', true))

let pageClient: ChatClient | undefined
/** How many mounted components use the page's client. */
let users = 0

/** The given client, or else the page's, which is connected for as long as a component uses it. */
function useClient(given?: ChatClient): ChatClient {
  const [shared] = useState(() =>
    inBrowser() ? (pageClient ??= createClient({})) : createClient({ canConnect: inBrowser }),
  )
  const isShared = !given || given.subscribe === shared.subscribe
  useEffect(() => {
    if (!isShared) return undefined
    users++
    shared.connect()
    return () => {
      users--
      // Strict Mode mounts again at once, and so may the next page.
      queueMicrotask(() => users === 0 && shared.disconnect())
    }
  }, [isShared, shared])
  return given ?? shared
}

/**
 * The page's one service. The component renders again whenever the chat changes.
 *
 * @param client A client from `createChatClient()`, for a second chat in the page.
 */
export function useChatService(client?: ChatClient): ChatService {
  const chat = useClient(client)
  const snapshot = useSyncExternalStore(chat.subscribe, chat.getSnapshot, () => SERVER_SNAPSHOT)
  return useMemo(() => ({ ...chat, ...snapshot }), [chat, snapshot])
}

/** The chat. It draws itself in a shadow root, so a server renders only its empty frame. */
export function ChatWidget(props: ChatWidgetProps): ReactElement {
  const { service, renderTool, id, className, style, ...options } = props
  const client = useClient(service)
  const host = useRef<HTMLElement>(null)
  const draw = useRef<ReturnType<typeof createShadowWidget>>(undefined)
  const [calls, setCalls] = useState<Record<string, ToolCallView>>({})

  useEffect(() => {
    draw.current = createShadowWidget(host.current as HTMLElement, (slot, call) =>
      setCalls(({ [slot]: _old, ...others }) => (call ? { ...others, [slot]: call } : others)),
    )
    return () => draw.current?.()
  }, [])
  const hasOwnCards = !!renderTool
  useEffect(() => draw.current?.({ ...options, service: client, hasOwnCards }))

  const cards = Object.entries(calls).map(([slot, call]) => {
    const content = renderTool?.(call)
    return content ? createElement('div', { key: slot, slot }, content) : null
  })
  // The widget's styles look for this attribute on their host.
  const launcher = options.launcher ? '' : undefined
  return createElement('div', { ref: host, id, className, style, launcher }, cards)
}

/** The props of `<backchannel-chat>` in JSX. */
export interface ElementProps
  extends DetailedHTMLProps<HTMLAttributes<BackchannelChat>, BackchannelChat>, WidgetOptions {
  /** A client of your own, in place of the element's. */
  service?: ChatClient
  /** Returns a DOM node or a text to show in place of a tool's card. */
  renderTool?: BackchannelChat['renderTool']
}

declare module 'react' {
  namespace JSX {
    interface IntrinsicElements {
      /** The custom element, which `backchannel/element` or `/widget.js` defines. */
      'backchannel-chat': ElementProps
    }
  }
}
