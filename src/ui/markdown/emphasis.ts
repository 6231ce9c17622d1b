// Decides what each run of `*`, `_` or `~~` means. CommonMark would take the stars of `2*3 + 4*5`
// for emphasis, and would not take those of `**注意：**请`.

const CJK = /[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}\p{sc=Thai}]/u
const WIDE_PUNCTUATION = /[！），：；？”]/
const WORD = /[\p{L}\p{N}]/u
const ENDS_OPERAND = /([\p{L}\p{N}\p{Sc})\]}%°]|[\w)][|!"'′″])$/u
const STARTS_OPERAND = /[\p{L}\p{N}\p{Sc}(@]/u

/** `text` must be shown as written. `unknown` is left to the Markdown parser. */
export type Role = 'opens' | 'closes' | 'text' | 'unknown'

/** The role of the run of marks at `at`. Keeps `open`, the runs that are not yet closed. */
export function readRun(text: string, at: number, run: string, open: string[]): Role {
  const before = text[at - 1] ?? ' '
  const rest = text.slice(at + run.length)
  const after = rest[0] ?? ' '
  const isStar = run[0] === '*'
  const lead = text.slice(Math.max(0, at - 30), at)
  if (isStar && isInSum(lead, run, after)) return 'text'

  // "__注意：__请" closes, but "snake_case" and "__init__方法" do not.
  const endsCjk = CJK.test(before) || WIDE_PUNCTUATION.test(before)
  const mayClose =
    /\S/.test(before) && !(run[0] === '_' && WORD.test(after) && !(endsCjk && run.length > 1))
  if (mayClose && close(run, open)) return 'closes'
  if (isStar && isWrittenStar(lead, run, rest)) return 'text'
  if (/\s/.test(after) || run.length > 3 || (run[0] === '_' && WORD.test(before))) return 'unknown'
  open.push(run)
  return 'opens'
}

/** Takes from `open` what `run` closes, and says whether it closed anything. */
function close(run: string, open: string[]): boolean {
  const last = open.at(-1) ?? ''
  if (open.includes(run)) open.length = open.lastIndexOf(run)
  else if (open.slice(-2).join('') === run) open.length -= 2
  else if (last.length === 3 && last.startsWith(run)) open[open.length - 1] = last.slice(run.length)
  else return false
  return true
}

/** Whether stars are surely an operator, even where they could close emphasis. */
function isInSum(lead: string, run: string, after: string): boolean {
  if (/\d$/.test(lead) && /\d/.test(after)) return true
  if (run !== '*') return false
  // "3 *4" and "a + b*c"
  return (/\d $/.test(lead) && /\d/.test(after)) || (/[+=] ?\w+$/.test(lead) && /[\w(]/.test(after))
}

/** Whether stars that close nothing are a product, a power, a wildcard or a mask. */
function isWrittenStar(lead: string, run: string, rest: string): boolean {
  const before = lead.at(-1) ?? ' '
  // "COUNT(*)", "*.js", "src/**/a"
  if (run === '*' && (/^[.,/)]/.test(rest) || /[/.=]/.test(before))) return true
  if (rest.startsWith('/*') || (before === '/' && rest.startsWith('/'))) return true
  if (!ENDS_OPERAND.test(lead)) return false

  // The run follows a word, so it opens only if what comes next clearly closes it.
  const [, inside = '', closer, next = ''] = /^([^*\n]*)(\**)(.?)/.exec(rest) ?? []
  const isSpaceless = CJK.test(before) || CJK.test(rest[0] ?? '')
  // Chinese and Japanese have no spaces, so there a run that follows a word is the usual case.
  if (isSpaceless)
    return run === '*' && (closer !== run || /[\d+=]/.test(next + inside) || /^[^\n]*=/.test(rest))
  if (run === '*' || closer !== run || /\s$/.test(inside)) return true
  return STARTS_OPERAND.test(next) && !/^\p{L}{2,}$/u.test(inside)
}
