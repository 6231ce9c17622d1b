// Runs before marked reads a paragraph. It takes out what marked must not touch, such as math, and
// leaves placeholders. In a paragraph that is still streaming, it also closes what is open.
import type { Token, Tokens } from 'marked'
import { readRun, type Role } from './emphasis.ts'
import { formulaAt, mayOpenDollar, OPENER } from './formulas.ts'

// Unicode keeps these characters for a program's own use, and marked takes them for letters.
const PLACEHOLDER = /\ufffc?\ufdd0(\d*)\ufdd1/g
/** A placeholder for nothing. */
export const EMPTY = '\ufdd0\ufdd1'
/** The same, but marked takes its start for punctuation. */
const WORD_BREAK = `\ufffc${EMPTY}`

/** Punctuation that is never part of an address: CJK, full-width, Arabic and typographic. */
const NOT_IN_URL = String.raw`\s<\ufdd0\u3000-\u3004\u3008-\u301f\uff01-\uff0f\uff1a-\uff20،؛؟“”«»…—`
export const CODE_SPAN = String.raw`(?<ticks>\x60+)(?!\x60)[^]*?(?<!\x60)\k<ticks>(?!\x60)`
const SYNTAX = new RegExp(
  [
    `(?<opener>${OPENER})`,
    String.raw`\[\^(?<note>[\p{L}\p{N}_-]{1,40})\](?!\()`,
    String.raw`(?<name>\b__(?:(?:init|main|name)__\b|[a-z]+__(?=\(|\.\w)))`,
    String.raw`(?<run>\*+|_+|~~+)`,
    // What follows is passed over whole: code, escapes, tags, addresses and link targets.
    CODE_SPAN,
    String.raw`(?<backticks>\x60+)|\\.|<[a-zA-Z][^<>\n]*=[^<>\n]*["']\s*/?>`,
    String.raw`(?:https?://|\bwww\.)(?:(?!\[\^)[^${NOT_IN_URL}\]])*[^${NOT_IN_URL}[\]*_~.,:;!?)]`,
    String.raw`\]\((?:[^\s()]|\([^\s()]*\))*\)`,
  ].join('|'),
  'gu',
)

/** How much of `text` a bare address at its start can take up. */
export function urlPart(text: string): string {
  const [url = ''] = new RegExp(`^[^${NOT_IN_URL}]*`).exec(text) ?? []
  // In "/r/7然后" the sentence goes on, while in "/wiki/2008年" the address does.
  const sentence = url.search(
    /(?<=^[ -~]*[a-z\d])[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}]/iu,
  )
  return sentence < 0 || url.includes('/wiki/') ? url : url.slice(0, sentence)
}

/** The start of a link, a footnote, a tag, an entity or an escape, at the very end. */
const HALF_WRITTEN =
  /!?\[$|\[(\^[^\s\]]*|![A-Z]*\]?)$|<\/?[a-z]{0,2} ?\/?$|&#?\w{1,8}$|\\(b[egin{a-z*]*)?$/
/** A link that is cut off in its label, which is the group, or in its target. */
const HALF_LINK =
  /(?<![\w\\\]])!?\[(?!\^)((?:[^[\]\n]|\[[^[\]\n]*(?:\]|$)){0,200})(?:\](?:\((?:[^()\n]|\([^()\n]*(?:\)|$))*|\[[^\]\n]*)?)?$/

/** Returns the text for marked, and the tokens that its placeholders stand for. */
export function takeSpans(inline: string, isGrowing: boolean): { text: string; spans: Token[] } {
  const source = isGrowing ? inline.replace(/(?<!~)~$/, '') : inline
  const spans: Token[] = []
  const open: string[] = []
  const hold = (token: Token) => `\ufdd0${spans.push(token) - 1}\ufdd1`
  const asWritten = (raw: string) => hold({ type: 'escape', raw, text: raw })
  let text = ''
  let done = 0
  /** Where a half-written link may begin: after the last whole one. */
  let plainFrom = 0

  const syntax = new RegExp(SYNTAX)
  for (let match; (match = syntax.exec(source));) {
    const { 0: raw, index: at, groups = {} } = match
    const rest = source.slice(at + raw.length)
    text += source.slice(done, at)
    if (groups.opener) {
      const formula = formulaAt(source, at)
      if (!formula && isGrowing && isUnclosedMath(source, at, raw)) syntax.lastIndex = source.length
      else text += formula ? hold(formula) : raw
      if (formula) syntax.lastIndex = at + formula.raw.length
    } else if (groups.note) {
      text += hold({ type: 'footnoteRef', raw, label: groups.note })
    } else if (groups.name) {
      text += asWritten(raw)
    } else if (groups.run) {
      const role = readRun(source, at, raw, open)
      // Marks at the very end may yet open something, or be the first half of a closer.
      if (isGrowing && role !== 'closes' && !/[^*_~]/.test(rest)) syntax.lastIndex = source.length
      else text += role === 'text' ? asWritten(raw) : padded(raw, role, source[at - 1], rest[0])
    } else if (groups.backticks && isGrowing) {
      const code = rest.replace(/`+$/, '')
      text += code && hold({ type: 'codespan', raw: code, text: code })
      syntax.lastIndex = source.length
    } else {
      text += groups.ticks && isGrowing ? hold(codeSpan(raw, groups.ticks)) : raw
      if (raw.startsWith('](')) plainFrom = text.length
    }
    done = syntax.lastIndex
  }
  text += source.slice(done)
  if (!isGrowing) return { text, spans }

  const ending = text.slice(plainFrom).replace(HALF_WRITTEN, '').replace(HALF_LINK, '$1')
  const closers = open.toReversed().join('')
  text = (text.slice(0, plainFrom) + ending).trimEnd()
  return { text: text + (closers && padded(closers, 'closes', text.at(-1))), spans }
}

/** marked wants a letter on the inner side of a run, if there is one on its outer side. */
function padded(run: string, role: Role, before = '', after = ''): string {
  const needsLetter = (inner: string) => !/[\p{L}\p{N}*_~]/u.test(inner)
  if (role === 'opens' && needsLetter(after)) return run + EMPTY
  if (role !== 'closes') return run
  // Nor does it let underscores close before a letter, which in CJK text they must.
  const needsBreak = run.startsWith('_') && /[\p{L}\p{N}]/u.test(after)
  return (needsLetter(before) ? EMPTY : '') + run + (needsBreak ? WORD_BREAK : '')
}

/** Code in a growing text is held, so that its brackets cannot pass for half a link. */
function codeSpan(raw: string, ticks: string): Token {
  const code = raw.slice(ticks.length, -ticks.length).replaceAll('\n', ' ')
  return { type: 'codespan', raw, text: /^ (.*\S.*) $/.exec(code)?.[1] ?? code }
}

/** Whether the text ends inside a formula. After a lone dollar sign, that is a guess. */
function isUnclosedMath(text: string, at: number, opener: string): boolean {
  const rest = text.slice(at + opener.length)
  if (opener.startsWith('\\')) return !/\\[\])]/.test(rest)
  const isProse = /(?<![\\\p{L}{])\p{L}{3}/u.test(rest) && !/[\\^{]/.test(rest)
  if (isProse || /(?<!\\)\$./s.test(rest)) return false
  if (opener === '$$') return true
  return (
    mayOpenDollar(text, at) && !rest.includes('\n') && (!/^\d/.test(rest) || /[\\^]/.test(rest))
  )
}

/** Puts the spans back into the tokens that marked made of the text. */
export function putSpans(tokens: Token[], spans: Token[]): Token[] {
  const restore = (text: string) => text.replace(PLACEHOLDER, (_, at) => spans[at]?.raw ?? '')
  return tokens.flatMap((token): Token[] => {
    if (token.type === 'text') {
      const pieces = token.raw.split(PLACEHOLDER)
      return pieces.flatMap((raw, index) => {
        if (!raw) return []
        return index % 2 ? (spans[Number(raw)] ?? []) : { type: 'text', raw, text: raw }
      })
    }
    const copy: Tokens.Generic = { ...token }
    for (const key of ['raw', 'text', 'href']) copy[key] &&= restore(copy[key])
    if (copy.tokens) copy.tokens = putSpans(copy.tokens, spans)
    return [copy]
  })
}
