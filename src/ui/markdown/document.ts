import type { Token } from 'marked'
import { shallowReactive } from 'vue'
import { lex } from './lexer.ts'
import { segmentAt, type Cut, type Segment } from './segments.ts'

/** A browser lays out a whole table or list whenever it grows, so a very long one becomes several. */
const MAX_FOLLOWERS = 24

/** A segment, parsed. Vue draws each part by itself, and again only when it changes. */
export interface Part {
  readonly from: Cut
  /** If the cut is inside a block, the part in which that block begins. */
  readonly leader?: Part
  segment: Segment
  blocks: Token[]
  /** The rest of a list or table that an earlier part began. That part draws it. */
  sequel?: Token
  /** The parts that may hold a sequel to this one's last block. */
  readonly followers: Part[]
}

/** A Markdown text that may grow, parsed a segment at a time. */
export class MarkdownDocument {
  readonly parts = shallowReactive<Part[]>([])
  #text = ''
  #isStreaming = false
  /** Whether the last part is older than the text. */
  #isBehind = false
  readonly #definitions = new Map<string, string>()
  /** The parts that asked for each label before it was defined, and those to parse again. */
  readonly #waiting = new Map<string, Set<Part>>()
  readonly #stale = new Set<Part>()
  readonly #noteNumbers = new Map<string, number>()
  #lastNoteNumber = 0

  /** Takes the latest text. Call `step()` until it returns false. */
  update(source: string, isStreaming: boolean) {
    // The parser uses these three characters for its own ends.
    const text = source.replace(/\r\n?/g, '\n').replace(/[\ufdd0-\ufdd2]/g, '\ufffd')
    if (!text.startsWith(this.#text)) this.#reset()
    if (this.#isStreaming && !isStreaming) {
      for (const label of this.#waiting.keys()) if (/^\^\D/.test(label)) this.#wake(label)
    }
    this.#text = text
    this.#isStreaming = isStreaming
    this.#isBehind = true
  }

  /** Parses one segment. Returns whether there is more to do. */
  step(): boolean {
    const [stale] = this.#stale
    if (this.#isBehind) this.#advance()
    else if (stale) this.#parse(stale)
    return this.#isBehind || this.#stale.size > 0
  }

  /** A footnote's number. A numbered one keeps its own. A ref to no note has none. */
  noteNumber(label: string, part: Part): number | undefined {
    const isNumber = /^\d{1,4}$/.test(label)
    // While streaming, the note is probably still to come.
    if (!isNumber && this.#find(`^${label}`, part) === undefined && !this.#isStreaming) return
    const number =
      this.#noteNumbers.get(label) ?? (isNumber ? Number(label) : this.#lastNoteNumber + 1)
    this.#noteNumbers.set(label, number)
    this.#lastNoteNumber = Math.max(this.#lastNoteNumber, number)
    return number
  }

  #advance() {
    const last = this.parts.at(-1)
    const from = last ? last.segment.next : { at: 0 }
    const part = from ? this.#addPart(from, last) : (last as Part)
    part.segment = segmentAt(this.#text, part.from)
    this.#isBehind = part.segment.next !== undefined
    this.#parse(part)
  }

  #addPart(from: Cut, last?: Part): Part {
    let leader = last?.blocks.length ? last : last?.leader
    if (from.context === undefined || leader?.followers.length === MAX_FOLLOWERS) leader = undefined
    const followers = shallowReactive([])
    const part = shallowReactive({ from, leader, segment: { markdown: '' }, blocks: [], followers })
    leader?.followers.push(part)
    this.parts.push(part)
    return part
  }

  #parse(part: Part) {
    const { markdown, code, next } = part.segment
    const isGrowing = this.#isStreaming && !next
    const definitions = {
      find: (label: string) => this.#find(label, part),
      define: (label: string, href: string) => {
        // An address that is still being written must not stick.
        if (this.#definitions.has(label) || (href && isGrowing)) return
        this.#definitions.set(label, href)
        this.#wake(label)
      },
    }
    const tokens = code
      ? [
          {
            type: 'code',
            raw: '',
            ...code,
            text: isGrowing ? code.text.replace(/\n\s*`+$/, '') : code.text,
          },
        ]
      : lex(markdown, definitions, isGrowing).filter(({ type }) => type !== 'space')
    this.#stale.delete(part)
    part.sequel = continues(part, tokens[0]) ? tokens.shift() : undefined
    part.blocks = tokens
  }

  #find(label: string, part: Part) {
    const href = this.#definitions.get(label)
    if (href === undefined)
      this.#waiting.set(label, (this.#waiting.get(label) ?? new Set<Part>()).add(part))
    return href
  }

  #wake(label: string) {
    for (const part of this.#waiting.get(label) ?? []) this.#stale.add(part)
    this.#waiting.delete(label)
  }

  #reset() {
    this.parts.length = this.#lastNoteNumber = 0
    for (const kept of [this.#definitions, this.#waiting, this.#stale, this.#noteNumbers])
      kept.clear()
  }
}

/** Whether `first`, the first block of `part`, is the rest of its leader's last block. */
function continues({ leader, from }: Part, first?: Token): boolean {
  const block = leader?.blocks.at(-1)
  if (block?.type === 'table') return first?.type === 'table' && Boolean(from.context)
  return block?.type === 'list' && first?.type === 'list' && block.ordered === first.ordered
}
