/**
 * The chat widget as a custom element. Importing this module defines `<backchannel-chat>`.
 *
 * @example
 * ```ts
 * import 'backchannel/element'
 *
 * const chat = document.body.appendChild(document.createElement('backchannel-chat'))
 * chat.initialize({ url: 'https://assistant.example.com', metadata: { mcp__id: 42 } })
 * ```
 * @module
 */
import { inBrowser } from '../client/browser.ts'
import { createClient } from '../client/client.ts'
import type { ChatClient, ChatSnapshot } from '../client/types.ts'
import { createShadowWidget } from './shadow.ts'
import type { ChatStrings, ToolCallView } from './types.ts'
import { toService } from './vue/service.ts'

export type { ChatOptions } from '../client/types.ts'
export type * from './types.ts'

/** The element's own client. It also has each field of its snapshot, as `messages.value` and so on. */
export type ChatService = ChatClient & {
  readonly [Key in keyof ChatSnapshot]: { readonly value: ChatSnapshot[Key] }
}

// The Worker serves /widget.js, so the script's address is also the service's.
const scriptUrl = inBrowser() ? (document.currentScript as HTMLScriptElement | null)?.src : ''
const defaultUrl = scriptUrl?.match(/^([^?#]*)\/widget\.js($|[?#])/)?.[1]

// Lets a server import this module.
const Base = globalThis.HTMLElement ?? Object

/** `<backchannel-chat>`: the widget in a shadow root. */
export class BackchannelChat extends Base {
  static observedAttributes = ['launcher', 'open', 'theme', 'feedback']

  /** Whether the element was taken out of the page. Until it is put back, it does nothing. */
  #isRemoved = false
  readonly #ownService: ChatService = toService(
    createClient({ defaultUrl, canConnect: () => !this.#isRemoved }),
  )
  #service: ChatClient = this.#ownService
  /** The calls that are shown, and the page's own card for each, by the name of its slot. */
  readonly #cards = new Map<string, { call: ToolCallView; box: HTMLElement }>()
  readonly #draw = createShadowWidget(this, (slot, call) => this.#drawCard(slot, call))

  /** Sets options. Call it as often as you like. */
  readonly initialize: ChatClient['initialize'] = (options) => this.#service.initialize(options)
  /** Replaces the token, and leaves the metadata alone. */
  readonly setToken: ChatClient['setToken'] = (token) => this.#service.setToken(token)
  /** Sends a message. Resolves when the turn ends or pauses. */
  readonly send: ChatClient['send'] = (text, images) => this.#service.send(text, images)
  /** Stops the run, and keeps the text so far. */
  readonly stop = () => this.#service.stop()
  /** Starts an empty chat. */
  readonly newChat = () => this.#service.newChat()
  /** For logout. Forgets the chats, and makes every tab drop its token. */
  readonly reset = () => this.#service.reset()
  /** Hears each tool result once. Returns a function that stops that. */
  readonly onToolResult: ChatClient['onToolResult'] = (listener) =>
    this.#service.onToolResult(listener)
  /** Replaces any of the widget's words. */
  declare strings: Partial<ChatStrings> | undefined
  /** Prompts to offer in an empty chat. */
  declare suggestions: readonly string[] | undefined
  /**
   * Returns a node or a text to show in place of a call's card, or nothing for the default card. It
   * is called again whenever the call changes. The node stays in the page's DOM, under its styles.
   */
  declare renderTool: ((call: ToolCallView) => Node | string | null | undefined | false) | undefined

  constructor() {
    super()
    for (const name of ['strings', 'suggestions', 'renderTool'] as const) {
      // The page may have set it before this script ran.
      let value: unknown = this[name]
      const set = (next: unknown) => {
        value = next
        this.#render()
        if (name === 'renderTool')
          for (const [slot, { call }] of this.#cards) this.#drawCard(slot, call)
      }
      Object.defineProperty(this, name, { get: () => value, set })
    }
    const early = Object.getOwnPropertyDescriptor(this, 'service')
    if (early && Reflect.deleteProperty(this, 'service')) this.service = early.value
  }

  /**
   * The chat that the element shows, with all of its methods. Set it to a client of your own, which
   * then outlives the element and has only the fields that it came with.
   */
  get service(): ChatService {
    return this.#service as ChatService
  }

  set service(client: ChatClient | null | undefined) {
    this.#service = client ?? this.#ownService
    if (this.#service !== this.#ownService) this.#ownService.disconnect()
    this.#render()
  }

  connectedCallback() {
    this.#isRemoved = false
    this.#render()
  }

  attributeChangedCallback() {
    this.#render()
  }

  disconnectedCallback() {
    // An element that is only being moved is back by then.
    queueMicrotask(() => {
      if (this.isConnected) return
      this.#isRemoved = true
      this.#render()
      this.#ownService.disconnect()
    })
  }

  #render() {
    if (this.#isRemoved) this.#draw()
    if (!this.isConnected) return
    this.#draw({
      service: this.#service,
      hasOwnCards: !!this.renderTool,
      strings: this.strings,
      suggestions: this.suggestions,
      theme: this.getAttribute('theme') as 'light' | 'dark',
      launcher: this.hasAttribute('launcher'),
      feedback: this.hasAttribute('feedback'),
      open: this.hasAttribute('open'),
      onOpenChange: (open) => this.toggleAttribute('open', open),
    })
  }

  #drawCard(slot: string, call?: ToolCallView) {
    const box = this.#cards.get(slot)?.box ?? Object.assign(document.createElement('div'), { slot })
    if (call) this.#cards.set(slot, { call, box })
    else this.#cards.delete(slot)
    const content = call && this.renderTool?.(call)
    if (!content) return box.remove()
    // A node that is returned again stays where it is, with its focus.
    if (content !== box.firstChild) box.replaceChildren(content)
    if (!box.parentNode) this.append(box)
  }
}

declare global {
  interface HTMLElementTagNameMap {
    'backchannel-chat': BackchannelChat
  }
}

if (inBrowser() && !customElements.get('backchannel-chat')) {
  customElements.define('backchannel-chat', BackchannelChat)
}
