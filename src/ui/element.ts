import { h, render } from 'vue'
import ChatWidget from './components/ChatWidget.vue'
import { inBrowser } from '../client/browser.ts'
import { createChatService } from '../client/service.ts'
import type { ChatService } from '../client/types.ts'
import type { ChatStrings } from './strings.ts'

export type * from '../client/types.ts'
export type { ChatStrings }

// The Worker serves /widget.js, so the script's address is also the service's.
const scriptUrl = inBrowser() ? (document.currentScript as HTMLScriptElement | null)?.src : ''
const defaultUrl = scriptUrl?.match(/^([^?#]*)\/widget\.js($|[?#])/)?.[1]

// Lets a server import this module.
const Base = globalThis.HTMLElement ?? Object

/** `<backchannel-chat>`: the widget in a shadow root, with a service of its own. */
export class BackchannelChat extends Base {
  static observedAttributes = ['launcher', 'open', 'theme']

  readonly service: ChatService = createChatService(defaultUrl)
  readonly initialize = this.service.initialize
  readonly send = this.service.send
  readonly stop = this.service.stop
  readonly newChat = this.service.newChat
  readonly reset = this.service.reset
  readonly onToolResult = this.service.onToolResult
  declare strings: Partial<ChatStrings> | undefined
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
    this.#render()
  }

  attributeChangedCallback() {
    this.#render()
  }

  disconnectedCallback() {
    this.#render()
    this.service.disconnect()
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
