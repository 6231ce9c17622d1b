// Cuts a text into segments that are parsed and drawn one at a time. No segment is large, so no
// step is slow, whatever the text. All but the last are final, however the text goes on.
import { closerOf, DISPLAY_OPENER } from './formulas.ts'
import { EMPTY } from './spans.ts'

/** Roughly in characters. A line or a cell counts for more, as it makes an element. */
const MAX_COST = 4000
const MAX_LINE = 3000
/** What may open a span. Each takes marked a look at the rest of the paragraph. */
const MARKS = '|*_~`$[(<'
const MARK = new RegExp(`[${MARKS}]`)
const FEW_MARKS = new RegExp(`^(?:[^${MARKS}]*[${MARKS}]){300}`)

/** Where a segment begins. */
export interface Cut {
  at: number
  /** If it is inside a block: the lines to put first, such as the table's header. */
  context?: string
}

export interface Segment {
  markdown: string
  /** In place of Markdown, a block of code that is too long for a segment. */
  code?: { text: string; lang: string }
  /** Where the next begins. The last segment has none. */
  next?: Cut
}

const ITEM = /^ {0,3}(?:[-*+]|\d{1,9}[.)])(?:[ \t]{1,4}|(?=\n))/
const FENCE = /^([ \t]*(?:(?:[-*+]|\d{1,9}[.)]) +)?)(`{3,}(?!.*`)|~{3,})(.*)/
const MATH = new RegExp(`(?:^\\s*|\\s(?=\\S+\\s*$))(${DISPLAY_OPENER})(.*)`)
export const DELIMITER_ROW = /^(?=.*\|)(?=.*-)[\s|:-]+$/

const closes = (line: string, marks: string) =>
  line.trimStart().startsWith(marks) && !line.replaceAll(marks[0] as string, '').trim()

/** The line at `at`, if it is whole. A very long one is taken a few sentences at a time. */
function lineAt(text: string, at: number): string | undefined {
  const [line = ''] = text.slice(at, at + MAX_LINE).split('\n', 1)
  const part = FEW_MARKS.exec(line)?.[0] ?? line
  if (part === line && line.length < MAX_LINE)
    return text[at + line.length] ? `${line}\n` : undefined
  const half = part.length >> 1
  const ending = /^.*(?:[.!?] |[。！？])|^.* /s.exec(part.slice(half))?.[0]
  return ending ? part.slice(0, half) + ending : part.replace(/[\ud800-\udbff]$/, '')
}

/** What is open at the start of a line. */
class OpenBlocks {
  fence?: { indent: number; marks: string; lang: string; codeAt: number }
  mathCloser = ''
  /** The marker of the top-level list item, and the first two lines of the table. */
  item = ''
  header = ''
  previous = ''

  /** 0 between blocks, and more the worse it would be to cut before `line`. */
  rank(line: string): number {
    const indent = line.search(/\S/)
    if (this.fence && this.item && this.fence.indent > 0 && indent === 0) this.fence = undefined
    if (this.fence) return Infinity
    if (this.mathCloser || indent < 0 || DELIMITER_ROW.test(line)) return 20
    if (indent > 0) return 2 + Math.min(indent, 12)
    if (this.item) return ITEM.test(line) ? 1 : this.previous.trim() ? 2 : 0
    return this.previous.trim() ? 1 : 0
  }

  context(line: string): string {
    if (/^\S/.test(line) && ITEM.test(line)) return ''
    return (this.item && `${this.item}${EMPTY}\n`) + this.header
  }

  read(line: string, end: number) {
    const { fence, mathCloser, previous } = this
    this.previous = line
    if (fence) {
      if (closes(line, fence.marks) && line.search(/\S/) < fence.indent + 4) this.fence = undefined
      return
    }
    if (mathCloser && !line.includes('`')) {
      if (line.includes(mathCloser)) this.mathCloser = ''
      return
    }
    const marker = ITEM.exec(line)?.[0]
    const [, lead = '', marks, info = ''] = FENCE.exec(line) ?? []
    if (marker && (!this.item || /^\S/.test(line))) this.item = marker.replace(/\S$/, '$& ')
    else if (/^\S/.test(line) && (marks || !previous.trim())) this.item = ''
    if (marker || marks || !line.trim()) this.header = ''
    else if (
      !this.header &&
      DELIMITER_ROW.test(line) &&
      previous.length + line.length < MAX_LINE / 2
    )
      this.header = previous + line

    const [, opener, tex = ''] = MATH.exec(line) ?? []
    this.mathCloser = opener && !marks && !tex.includes(closerOf(opener)) ? closerOf(opener) : ''
    if (marks && (this.item || lead.length < 4))
      this.fence = { indent: this.item ? lead.length : 0, marks, lang: info.trim(), codeAt: end }
  }
}

/** The segment of `text` that begins at `from`. */
export function segmentAt(text: string, from: Cut): Segment {
  const { context = '' } = from
  const open = new OpenBlocks()
  for (const line of context.match(/.*\n/g) ?? []) open.read(line, from.at)
  let best: (Cut & { rank: number }) | undefined
  let at = from.at
  let cost = 0

  for (let line; (line = lineAt(text, at));) {
    const rank = open.rank(line)
    const isCandidate = at > from.at && rank <= (best?.rank ?? 20)
    if (isCandidate) best = { at, rank, context: rank ? open.context(line) : undefined }
    // The line is left for the next segment if it would make this one too large.
    cost += line.length + (open.fence ? 4 : 20 + 10 * (line.split(MARK).length - 1))
    if (cost > MAX_COST && best) break
    open.read(line, (at += line.length))
    if (cost > MAX_COST && open.fence) return longCode(text, open)
  }

  const next = best && (cost > MAX_COST || best.rank === 0) ? best : undefined
  return { markdown: context + text.slice(from.at, next?.at), next }
}

/** Reads a long block of code to its end. Parsing it takes no more than that. */
function longCode(text: string, open: OpenBlocks): Segment {
  const { indent, marks, lang, codeAt } = open.fence as NonNullable<OpenBlocks['fence']>
  const closer = new RegExp(
    `^[ \\t]{0,${indent + 3}}${marks}${marks[0]}*[ \\t]*(\\n|(?![^]))`,
    'gm',
  )
  closer.lastIndex = codeAt
  const match = closer.exec(text)
  const lines = text.slice(codeAt, match?.index).replace(/\n$/, '')
  const code = indent ? lines.replace(new RegExp(`^ {1,${indent}}`, 'gm'), '') : lines
  const next = match?.[1] ? { at: closer.lastIndex } : undefined
  return { markdown: '', code: { text: code, lang }, next }
}
