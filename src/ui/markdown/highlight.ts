import { parse } from 'sugar-high/core'
import { lang, languages } from 'sugar-high/lang'

/** A stretch of code, and its kind if it has a colour. */
export interface Stretch {
  text: string
  kind?: string
}

const COLORED = new Set(['keyword', 'string', 'class', 'property', 'entity', 'comment'])

/** Splits code into stretches that join up to it again. An unknown language gives one. */
export function highlight(code: string, language: string): Stretch[] {
  const config = languages.find(({ id }) => id === lang(language) && id !== 'plaintext')?.config
  const stretches: Stretch[] = []
  function add(text: string, kind?: string) {
    const last = stretches.at(-1)
    if (last && last.kind === kind) last.text += text
    else if (text) stretches.push({ text, kind })
  }
  for (const { index, value, tokens, annotations } of config ? parse(code, config).lines : []) {
    if (index > 0) add('\n')
    // A line of a diff has one colour.
    if (lang(language) === 'diff') add(value, annotations[0])
    else
      for (const token of tokens) add(token.value, COLORED.has(token.type) ? token.type : undefined)
  }
  // Colours must never change the code.
  return stretches.map(({ text }) => text).join('') === code ? stretches : [{ text: code }]
}
