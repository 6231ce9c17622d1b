import type { Emit, Model } from '../model.ts'

const OPEN = '<think>'
const CLOSE = '</think>'
/** Endless white space must reach the size limit. */
const MAX_HELD_CHARS = 1000

/** Open models, served without a reasoning parser, begin their text with `<think>…</think>`. */
export function withThinkTags(model: Model): Model {
  return {
    async stream(prompt, signal, emit) {
      const splitter = new ThinkSplitter(emit)
      try {
        await model.stream(prompt, signal, (part) =>
          part.type === 'text' ? splitter.feed(part.delta) : emit(part),
        )
      } finally {
        splitter.end()
      }
    },
  }
}

/** Holds text back only while it may be the start of a tag. */
class ThinkSplitter {
  readonly #emit: Emit
  #state: 'start' | 'thinking' | 'after-thinking' | 'answer' = 'start'
  #held = ''

  constructor(emit: Emit) {
    this.#emit = emit
  }

  feed(delta: string): void {
    if (this.#state === 'answer') return this.#emit({ type: 'text', delta })
    const text = this.#held + delta
    this.#held = ''
    if (this.#state === 'thinking') return this.#think(text)

    const visible = text.trimStart()
    if (this.#state === 'start' && visible.startsWith(OPEN)) {
      this.#state = 'thinking'
      return this.#think(visible.slice(OPEN.length))
    }
    const isUndecided = this.#state === 'start' ? OPEN.startsWith(visible) : !visible
    if (isUndecided && text.length < MAX_HELD_CHARS) return void (this.#held = text)
    const answer = this.#state === 'start' ? text : visible || text
    this.#state = 'answer'
    this.#emit({ type: 'text', delta: answer })
  }

  end(): void {
    const type = this.#state === 'thinking' ? 'reasoning' : 'text'
    if (this.#held.trim()) this.#emit({ type, delta: this.#held })
  }

  #think(text: string): void {
    const closeAt = text.indexOf(CLOSE)
    const tagAt = text.lastIndexOf('<')
    const mayClose = tagAt >= 0 && CLOSE.startsWith(text.slice(tagAt))
    const end = closeAt >= 0 ? closeAt : mayClose ? tagAt : text.length
    if (end > 0) this.#emit({ type: 'reasoning', delta: text.slice(0, end) })
    if (closeAt < 0) return void (this.#held = text.slice(end))
    this.#state = 'after-thinking'
    this.feed(text.slice(closeAt + CLOSE.length))
  }
}
