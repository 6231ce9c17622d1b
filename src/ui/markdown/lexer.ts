import { Lexer, Tokenizer, type Token, type Tokens, type TokenizerThis } from 'marked'
import { DISPLAY_OPENER, formulaAt } from './formulas.ts'
import { CODE_SPAN, putSpans, takeSpans, urlPart } from './spans.ts'
import { withoutUnfinishedLines } from './unfinished.ts'

export const SAFE_LINK = /^(https?:\/\/|mailto:|tel:|\/)/i
/** Each use of a definition repeats its address. */
const MAX_DEFINED_URL = 2000
/** Stands for a `|` in code or math, which would otherwise end a table's cell. */
const PIPE = '\ufdd2'

/** A note such as `[^1]: Some book`. */
export interface Footnote {
  type: 'footnote'
  raw: string
  label: string
  tokens: Token[]
}

/** The definitions of the whole text, which a segment shares with the others. */
export interface Definitions {
  /** A link's address by its label. A footnote's label begins with `^`, and it has no address. */
  define(label: string, href: string): void
  find(label: string): string | undefined
}

class ChatTokenizer extends Tokenizer {
  definitions!: Definitions

  // One tilde means "about", or a range.
  override del(...args: Parameters<Tokenizer['del']>) {
    return args[0].startsWith('~~') ? super.del(...args) : undefined
  }

  // In a column of figures, "+ 30" is no bullet.
  override list(source: string) {
    return /^ *\+ +\p{Sc}?[\d.,]+ *(\n|$)/u.test(source) ? undefined : super.list(source)
  }

  // HTML is shown as text, so it must not hide the Markdown that follows it.
  override html() {
    return undefined
  }

  // A definition is not shown, so `[1]: Some book` must not pass for one.
  override def(source: string) {
    const token = super.def(source)
    if (!token || !SAFE_LINK.test(token.href) || token.href.length > MAX_DEFINED_URL) return
    this.definitions.define(token.tag, token.href)
    return token
  }

  override reflink(source: string) {
    const get = (_: object, label: string) => {
      const href = this.definitions.find(label)
      return href && { href }
    }
    return super.reflink(source, new Proxy({}, { get }))
  }

  override url(source: string) {
    const token = super.url(source)
    return token && super.url(urlPart(token.raw))
  }

  // GFM drops the cells that a row has too many of. Here they join its last cell.
  override table(source: string) {
    const queued = this.lexer.inlineQueue.length
    const table = super.table(source)
    if (!table) return
    const raw = table.raw.replace(/.+/g, (row) => joinExtraCells(row, table.header.length))
    if (raw === table.raw) return table
    this.lexer.inlineQueue.length = queued
    return { ...(super.table(raw) ?? table), raw: table.raw }
  }
}

function joinExtraCells(row: string, columns: number): string {
  const cells = row.replace(/^\s*\||(?<!\\)\|\s*$/g, '').split(/(?<!\\)\|/)
  if (cells.length <= columns) return row
  const extra = cells.splice(columns - 1).filter((cell) => cell.trim())
  return `|${[...cells, extra.join(PIPE)].join('|')}|`
}

const SPAN_START = new RegExp(String.raw`${CODE_SPAN}|\\[([]|\\.|\$+`, 'g')

function hidePipes(row: string): string {
  const spanStart = new RegExp(SPAN_START)
  for (let match; (match = spanStart.exec(row));) {
    const span = match.groups?.ticks ? match[0] : formulaAt(row, match.index)?.raw
    if (!span) continue
    spanStart.lastIndex = match.index + span.length
    const hidden = span.replace(match.groups?.ticks ? /(?<!\\)\|/g : /\|/g, PIPE)
    row = row.slice(0, match.index) + hidden + row.slice(spanStart.lastIndex)
  }
  return row
}
const showPipes = (text: string) => text.replaceAll(PIPE, '|')

/** A formula that begins a line or ends one. Its lines may look like a list or a heading. */
const MATH_START = new RegExp(
  `(?<=\\n {0,3})(?:${DISPLAY_OPENER})|(?:${DISPLAY_OPENER})(?= *\\n)`,
  'g',
)

function mathBlockAt(source: string, at: number) {
  const formula = formulaAt(source, at)
  if (!formula?.display || !/^ *(\n|$)/.test(source.slice(at + formula.raw.length))) return
  // Only a formula whose opener has a line to itself may hold a blank line.
  return !/\n\s*\n/.test(formula.raw) || /^\S+ *\n/.test(formula.raw) ? formula : undefined
}

function mathBlock(source: string) {
  const indent = source.search(/[^ ]/)
  const formula = indent < 4 ? mathBlockAt(source, indent) : undefined
  const raw = source.slice(0, indent) + formula?.raw
  return formula && { ...formula, raw, tex: showPipes(formula.tex) }
}

/** Where a formula interrupts the paragraph at the start of `source`. */
function mathBlockStart(source: string) {
  const [paragraph = ''] = source.split(/\n\s*\n/, 1)
  for (const { index } of `${paragraph}\n`.matchAll(MATH_START)) {
    const isCloser = source[index] === '$' && paragraph.slice(0, index).split('$$').length % 2 === 0
    if (!isCloser && mathBlockAt(source, index)) return index
  }
  return undefined
}

const FOOTNOTE = /^ {0,3}\[\^([\p{L}\p{N}_-]{1,40})\]: *(.*(?:\n+(?: {2,}|\t)\S.*)*)/u

/** Throws once its work is out of all proportion to the text. */
class ChatLexer extends Lexer {
  #budget: number

  constructor(length: number, definitions: Definitions) {
    function footnote(this: TokenizerThis, source: string): Footnote | undefined {
      const [raw, label = '', text = ''] = FOOTNOTE.exec(source) ?? []
      if (!raw) return
      definitions.define(`^${label}`, '')
      const tokens = this.lexer.blockTokens(text.replace(/^( {2,4}|\t)/gm, ''))
      return { type: 'footnote', raw, label, tokens }
    }
    const footnoteStart = (source: string) => /(?<=\n)\[\^[^\s\]]+\]:/.exec(source)?.index
    super({
      gfm: true,
      breaks: true,
      tokenizer: Object.assign(new ChatTokenizer(), { definitions }),
      extensions: {
        renderers: {},
        childTokens: {},
        block: [mathBlock, footnote],
        startBlock: [mathBlockStart, footnoteStart],
      },
    })
    this.#budget = 2000 + 12 * length
  }

  #spend(work: number) {
    if ((this.#budget -= work) < 0) throw new RangeError()
  }

  // Each level of nesting reads its text again.
  override blockTokens(text: string, tokens?: Token[], clipped?: boolean) {
    this.#spend(10 + text.length)
    return super.blockTokens(text, tokens, clipped) as never
  }

  // Called for each cell. Rows are padded to the table's width, so a short text can make many.
  override inline(text: string, tokens?: Token[]) {
    this.#spend(15)
    return super.inline(text, tokens)
  }

  override inlineTokens(text: string, tokens?: Token[]): Token[] {
    this.#spend(text.length / 4)
    return super.inlineTokens(text, tokens)
  }
}

/**
 * The tokens of one segment. `isGrowing` says that its end is still being written.
 * What would hang or break the page stays plain text.
 */
export function lex(source: string, definitions: Definitions, isGrowing: boolean): Token[] {
  const markdown = isGrowing ? withoutUnfinishedLines(source) : source
  const lexer = new ChatLexer(markdown.length, definitions)
  try {
    const blocks = lexer.blockTokens(markdown.replace(/^[ \t>]*\|.*/gm, hidePipes), []) as Token[]
    const last = lexer.inlineQueue.findLast(({ src }) => src.trim())
    const lastLine = last?.src.trim().split('\n').at(-1) ?? ''
    const ending = markdown.trimEnd()
    const hasBlankLine = markdown.slice(ending.length).split('\n').length > 2
    const isOpen = isGrowing && !hasBlankLine && ending.endsWith(showPipes(lastLine))
    for (const inline of lexer.inlineQueue) {
      // marked is slow over a long gap, which shows as one space anyway.
      const src = showPipes(inline.src).replace(/[^\S\n]{20,}/g, '  ')
      const { text, spans } = takeSpans(src, isOpen && inline === last)
      lexer.state.inLink = lexer.state.inRawBlock = false
      inline.tokens.push(...putSpans(lexer.inlineTokens(text), spans))
    }
    return blocks
  } catch {
    // Over budget, or nested deep enough to overflow the stack.
    return [{ type: 'plain', raw: markdown }]
  }
}

/** The text of a block of code. */
export const codeOf = (token: Tokens.Code) => showPipes(token.text)
