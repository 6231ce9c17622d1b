import { Lexer, type Token } from 'marked'

const MAX_EMPHASIS_MARKS = 600
/** Each row is padded to the table's width, so a short text could make millions of cells. */
const TOO_WIDE_TABLE = /(?:\|[ \t:-]+){64}/

/** Pairing emphasis marks takes quadratic time, so a paragraph full of them stays plain text. */
class BoundedLexer extends Lexer {
  override inlineTokens(text: string, tokens: Token[] = []): Token[] {
    if (text.split(/[*_~]/).length <= MAX_EMPHASIS_MARKS) return super.inlineTokens(text, tokens)
    tokens.push({ type: 'text', raw: text, text })
    return tokens
  }
}

/** marked's tokens for a text. One that would hang or break the page stays plain text. */
export function lex(text: string): Token[] {
  const plain: Token[] = [{ type: 'html', block: true, raw: text, text }]
  try {
    return TOO_WIDE_TABLE.test(text)
      ? plain
      : new BoundedLexer({ gfm: true, breaks: true }).lex(text)
  } catch {
    // Nesting deep enough overflows the stack.
    return plain
  }
}
