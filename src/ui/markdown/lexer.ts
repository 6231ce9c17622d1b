import { Lexer, Tokenizer, type Token, type Tokens } from 'marked'

export const SAFE_LINK = /^(https?:\/\/|mailto:|tel:|\/)/i

/** About as many nodes as a browser draws without a stall. */
const MAX_BLOCK_WEIGHT = 5000
// marked takes quadratic time over each of these.
const MAX_MARKS = 600
const MAX_QUOTE_LINES = 300
const LONG_GAP = /\s{100}/

/** A top-level token, and roughly how many nodes it makes. */
export type Block = Token & { weight: number }

class ChatTokenizer extends Tokenizer {
  // One tilde means "about", or a range.
  override del(...args: Parameters<Tokenizer['del']>) {
    return args[0].startsWith('~~') ? super.del(...args) : undefined
  }

  // A definition is not shown, so a footnote or `[1]: Some book` must not pass for one.
  override def(source: string) {
    const token = super.def(source)
    return token && token.tag[0] !== '^' && SAFE_LINK.test(token.href) ? token : undefined
  }

  override blockquote(source: string) {
    const lines = this.rules.block.blockquote.exec(source)?.[0].split('\n') ?? []
    if (lines.length > MAX_QUOTE_LINES) throw new RangeError()
    return super.blockquote(source)
  }
}

/** Throws once its work is out of all proportion to the text. */
class BoundedLexer extends Lexer {
  #budget: number

  constructor(text: string) {
    super({ gfm: true, breaks: true, tokenizer: new ChatTokenizer() })
    this.#budget = 20_000 + 12 * text.length
  }

  #spend(work: number) {
    if ((this.#budget -= work) < 0) throw new RangeError()
  }

  // Each level of nesting reads its text again, and in a list each line reads those after it.
  override blockTokens(text: string, tokens?: Token[], clipped?: boolean) {
    this.#spend(text.length + (this.state.top ? 0 : text.split('\n').length ** 2 / 10))
    return super.blockTokens(text, tokens, clipped) as never
  }

  // Called for each cell. Rows are padded to the table's width, so a short text can make millions.
  override inline(text: string, tokens?: Token[]) {
    this.#spend(20)
    return super.inline(text, tokens)
  }

  override inlineTokens(text: string, tokens: Token[] = []): Token[] {
    this.#spend(text.length)
    const isSlow = text.split(/[*_~!]/).length > MAX_MARKS || LONG_GAP.test(text)
    if (!isSlow) return super.inlineTokens(text, tokens)
    tokens.push({ type: 'text', raw: text, text })
    return tokens
  }
}

/** marked's tokens for a text. What would hang or break the page stays plain text. */
export function lex(text: string): Block[] {
  try {
    return new BoundedLexer(text).lex(text).map((token) => {
      const weight = weigh(token)
      return weight > MAX_BLOCK_WEIGHT ? plain(token.raw) : { ...token, weight }
    })
  } catch {
    // Over budget, or nested deep enough to overflow the stack.
    return [plain(text)]
  }
}

function plain(text: string): Block {
  return { type: 'html', block: true, raw: text, text, weight: 1 }
}

function weigh(node: Partial<Tokens.Generic>): number {
  const { type, href = '', tokens = [], items = [], header, rows } = node
  const children: Token[] = type === 'table' ? [header, ...rows].flat() : [...tokens, ...items]
  // Code comes with a toolbar, and each use of a definition repeats its address.
  const own = type === 'code' ? 20 : 1 + href.length / 50
  return children.reduce((sum, child) => sum + weigh(child), own)
}
