import { closerOf, DISPLAY_OPENER } from './formulas.ts'
import { DELIMITER_ROW } from './segments.ts'

/** A last line that holds only marks so far, or half of a definition or of a fence's first line. */
const BARE_LINE =
  /^(?:(?:[\s>]*\d{1,9}[.)])?[-\s>*+#=_~|`]*(?:\[[ x]?\]? ?|\[\^[^\s\]]*\]?)?|[ \t]*(?:```|~~~)[^`\n]*| {0,3}\[[^^\]\n][^\]\n]*\]:[^\n]*)$/

const OPENING_LINE = new RegExp(`^[\\s>]*(?:(\`\`\`+(?!.*\`)|~~~+)(.*)|(${DISPLAY_OPENER})\\s*$)`)

/** The block of code or math that the lines end in, and the line that opens it. */
function openBlock(lines: string[]) {
  let open: { at: number; closer: string; isMath: boolean } | undefined
  for (const [at, line] of lines.entries()) {
    const [, fence, language, opener] = OPENING_LINE.exec(line) ?? []
    if (open && line.includes(open.closer)) open = undefined
    else if (fence) open ??= { at, closer: fence, isMath: language === 'math' }
    else if (opener) open ??= { at, closer: closerOf(opener), isMath: true }
  }
  return open
}

/** Leaves out the end of a growing text, where it cannot yet be told what block it begins. */
export function withoutUnfinishedLines(markdown: string): string {
  const lines = markdown.split('\n')
  const last = lines.pop() as string
  const isRow = (line = '') => /^[\s>]*\|/.test(line)
  const isDelimiter = (line = '') => DELIMITER_ROW.test(line.replace(/^[\s>]+/, ''))
  const open = openBlock(lines)
  // Half a formula cannot be typeset.
  if (open?.isMath) return lines.slice(0, open.at).join('\n')
  if (open) return /^[\s>]*(`*|~*)$/.test(last) ? lines.join('\n') : markdown

  // A table is raw text until the row under its header is whole.
  const hasHeaderOnly = isRow(lines.at(-1)) && !isRow(lines.at(-2)) && !isDelimiter(lines.at(-1))
  const startsTable = isRow(last) && !isRow(lines.at(-1))
  if (hasHeaderOnly && /^[\s>|:-]*$/.test(last)) lines.pop()
  else if (!startsTable && !BARE_LINE.test(last)) return markdown
  return lines.map((line) => `${line}\n`).join('')
}
