// Tells math from text that only looks like it: prices, shell variables and escaped brackets.

/** TeX, and whether it stands on a line of its own. */
export interface Formula {
  type: 'math'
  raw: string
  tex: string
  display: boolean
}

const ENVIRONMENT = String.raw`(?:equation|align|alignat|aligned|gather|multline|cases|[pbv]?matrix)\*?`
/** What opens a formula that may take several lines. */
export const DISPLAY_OPENER = String.raw`\$\$(?!\$)|\\\[|\\begin\{${ENVIRONMENT}\}`
export const OPENER = String.raw`${DISPLAY_OPENER}|\\\(|\$`
const OPENER_AT = new RegExp(OPENER, 'y')

const TEX_SIGN = /[\\^_={]/
const TWO_WORDS = /\p{L}{2}\s+\p{L}{2}/u
const PRICE_THEN_WORD = /^\d[\d.,]*[kKM]?[;:)]?\s+\(?\p{L}[\p{L}.]/u
const count = (text: string, pattern: RegExp) => text.split(pattern).length - 1

/** The text that ends the formula that `opener` begins. */
export function closerOf(opener: string): string {
  return opener.replace('[', ']').replace('(', ')').replace('begin', 'end')
}

/** Whether the dollar sign at `at` could begin a formula. In `US$5` and `5$ each` it cannot. */
export function mayOpenDollar(text: string, at: number): boolean {
  return (
    !/[\w$]/.test(text[at - 1] ?? '') &&
    /^([^\s$]| \\[a-z]| [a-z] ?[\^_=]|$)/i.test(text.slice(at + 1, at + 5))
  )
}

/** The formula that begins at `at`, if there is one. */
export function formulaAt(text: string, at: number): Formula | undefined {
  OPENER_AT.lastIndex = at
  const opener = OPENER_AT.exec(text)?.[0]
  if (!opener || (opener === '$$' && text[at - 1] === '$')) return
  if (opener === '$' && !mayOpenDollar(text, at)) return
  const closer = closerOf(opener)
  let end = at + opener.length
  while (end < text.length && !text.startsWith(closer, end)) end += text[end] === '\\' ? 2 : 1
  const tex = text.slice(at + opener.length, end)
  const raw = text.slice(at, end + closer.length)
  if (end >= text.length || tex.includes('`') || !tex.trim()) return
  if (!isMath(opener, tex, text.slice(at + raw.length))) return
  const display = opener !== '$' && opener !== '\\('
  return { type: 'math', raw, tex: opener.startsWith('\\begin') ? raw : tex.trim(), display }
}

function isMath(opener: string, tex: string, after: string): boolean {
  if (/\]\((https?:|\/)/.test(tex)) return false
  const hasSigns = TEX_SIGN.test(tex)
  if (opener === '$') return isDollarMath(tex, after, hasSigns)
  if (hasSigns) return true
  // "Luigi's ($$) and Mario's ($$)"
  if (TWO_WORDS.test(tex) || count(tex, /\(/) !== count(tex, /\)/) || /^\s*[),.;:]/.test(tex))
    return false
  // "\[1\]" and "\[draft\]" are escaped brackets, and "$$ or $$" is a price range.
  if (opener === '\\[') return !/^[\p{L}\d, -]*[\p{L}\d]$/u.test(tex) || /^\s/.test(tex)
  return opener !== '$$' || !(/^[\d$]/.test(after) || /^ (\p{L}{2,}|[-–/]) $/u.test(tex))
}

/** Pandoc's rules for `$…$`, and a few more for what is written around prices. */
function isDollarMath(tex: string, after: string, hasSigns: boolean): boolean {
  const isSpaced = tex.startsWith(' ')
  if (tex.includes('\n') || isSpaced !== /\s$/.test(tex)) return false
  // "$5-$10" and "$HOME/$USER", but "the $n$th"
  if (/^[\w{$]/.test(after) && !/^(th|st|s)\b/.test(after)) return false
  // "$5, i.e. price=5$"
  if (PRICE_THEN_WORD.test(tex) && /\p{L}{4}/u.test(tex) && !/[\\^{]/.test(tex)) return false
  if (hasSigns) return true
  if (/[-+*/,(–]$|\*\*|[\p{sc=Han}\p{sc=Hangul}，。]/u.test(tex) || TWO_WORDS.test(tex))
    return false
  return !/^\d/.test(tex) || !(/\s\p{L}{2}|\s\|\s/u.test(tex) || count(tex, /[()]/) % 2)
}
