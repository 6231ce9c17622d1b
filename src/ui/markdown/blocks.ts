import { lex, type Block } from './lexer.ts'

/**
 * Returns a function that splits a growing Markdown text into blocks. Blocks that more text can
 * no longer change are not parsed again and keep their identity, so they are not rendered again.
 */
export function createBlockLexer() {
  let settled: Block[] = []
  let settledText = ''

  return (source: string): Block[] => {
    const text = source.replace(/\r\n?/g, '\n')
    // A link definition changes blocks anywhere in the text.
    const mayDefineLinks = /^[\s>*+\-\d.)]{0,40}\[[^\]]{1,999}\]:/m.test(text)
    if (mayDefineLinks || !text.startsWith(settledText)) [settled, settledText] = [[], '']
    const fresh = lex(text.slice(settledText.length))
    const blocks = [...settled, ...fresh]

    // A block is over when a blank line and a whole line of another block follow it.
    const wholeLines = text.slice(0, text.lastIndexOf('\n') + 1)
    let offset = settledText.length
    for (const [index, { raw, type }] of fresh.entries()) {
      if (mayDefineLinks || !text.startsWith(raw, offset) || offset >= wholeLines.length) break
      if (type !== 'space' && text.endsWith('\n\n', offset)) {
        settled = blocks.slice(0, blocks.length - fresh.length + index)
        settledText = text.slice(0, offset)
      }
      offset += raw.length
    }
    return blocks
  }
}
