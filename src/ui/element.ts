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
import { h, render } from 'vue'
import { inBrowser } from '../client/browser.ts'
import { createClient } from '../client/client.ts'
import type { ChatStrings } from './strings.ts'
import ChatWidget from './vue/ChatWidget.vue'
import { toService, type ChatService } from './vue/service.ts'

export type * from './types.ts'

// The Worker serves /widget.js, so the script's address is also the service's.
const scriptUrl = inBrowser() ? (document.currentScript as HTMLScriptElement | null)?.src : ''
const defaultUrl = scriptUrl?.match(/^([^?#]*)\/widget\.js($|[?#])/)?.[1]

// Lets a server import this module.
const Base = globalThis.HTMLElement ?? Object

/** `<backchannel-chat>`: the widget in a shadow root, with a service of its own. */
export class BackchannelChat extends Base {
  static observedAttributes = ['launcher', 'open', 'theme']

  /** Whether the element was taken out of the page. Until it is put back, it does nothing. */
  #isRemoved = false
  /** The chat's state, and all of its methods. */
  readonly service: ChatService = toService(
    createClient({ defaultUrl, canConnect: () => !this.#isRemoved }),
  )
  /** Sets options. Call it as often as you like. */
  readonly initialize = this.service.initialize
  /** Replaces the token, and leaves the metadata alone. */
  readonly setToken = this.service.setToken
  /** Sends a message. Resolves when the turn ends or pauses. */
  readonly send = this.service.send
  /** Stops the run, and keeps the text so far. */
  readonly stop = this.service.stop
  /** Starts an empty chat. */
  readonly newChat = this.service.newChat
  /** For logout. Forgets the chats, and makes every tab drop its token. */
  readonly reset = this.service.reset
  /** Hears each tool result once. Returns a function that stops that. */
  readonly onToolResult = this.service.onToolResult
  /** Replaces any of the widget's words. */
  declare strings: Partial<ChatStrings> | undefined
  /** Prompts to offer in an empty chat. */
  declare suggestions: readonly string[] | undefined
  readonly #root = this.attachShadow({ mode: 'open' })

  constructor() {
    super()
    for (const name of ['strings', 'suggestions'] as const) {
      // The page may have set it before this script ran.
      let value: unknown = this[name]
      const set = (next: unknown) => {
        value = next
        this.#render()
      }
      Object.defineProperty(this, name, { get: () => value, set })
    }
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
      this.service.disconnect()
    })
  }

  #render() {
    const widget = h(ChatWidget, {
      service: this.service,
      strings: this.strings,
      suggestions: this.suggestions,
      theme: this.getAttribute('theme') as 'light' | 'dark',
      launcher: this.hasAttribute('launcher'),
      open: this.hasAttribute('open'),
      'onUpdate:open': (open: boolean) => this.toggleAttribute('open', open),
    })
    render(this.isConnected ? widget : null, this.#root as unknown as Element)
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
