import type { Token, Tokens } from 'marked'

export type Direction = 'ltr' | 'rtl'

const RTL = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u
const WORD = /\p{L}[\p{L}\p{M}]*/gu

function* prose(node: Partial<Tokens.Generic>): Generator<string> {
  const { type, tokens, items, header, rows, autolink } = node
  const children: Token[] | undefined =
    type === 'table' ? [header, ...rows].flat() : (tokens ?? items)
  if (autolink) return
  if (children) for (const child of children) yield* prose(child)
  else if (type === 'text' || type === 'plain') yield node.raw as string
}

/**
 * The direction of most of a block's words, leaving out code, math and addresses. `dir="auto"` would
 * go by the first letter, which is often that of a Latin name. There is none under `minWords`.
 */
export function directionOf(block: object, minWords = 1): Direction | undefined {
  let rtl = 0
  let ltr = 0
  let names = 0
  for (const text of prose(block)) {
    for (const [word] of text.matchAll(WORD)) {
      if (RTL.test(word)) rtl++
      else if (/^\p{Lu}/u.test(word)) names++
      else ltr++
    }
  }
  // Names keep their Latin spelling in any language, so they say less.
  if (rtl + ltr + names >= minWords) return rtl > ltr + names / 3 ? 'rtl' : 'ltr'
  return undefined
}
