import type { Assessment, Finding } from './api.ts'

/** Markdown for the user, or a call of a tool. Its server is `assessments` unless another is named. */
export type Move = string | { server?: string; tool: string; arguments?: object }

/** Each call is answered with the tool's result. What it returns is the last word. */
type Plan = () => Generator<Exclude<Move, string>, string, never>

const PLANS: { prompt: string; keywords: RegExp; plan: Plan }[] = [
  { prompt: 'Summarize this assessment', keywords: /summar|overview/i, plan: summarize },
  { prompt: 'Chart the findings', keywords: /chart|graph/i, plan: chart },
  { prompt: 'Resolve the top finding', keywords: /resolve|fix|close/i, plan: resolve },
  { prompt: 'Check the evidence', keywords: /evidence|check|document/i, plan: check },
  { prompt: 'Schedule a review', keywords: /schedule|book/i, plan: schedule },
  { prompt: 'Show my notes', keywords: /notes/i, plan: showNotes },
]

export const PROMPTS = PLANS.map(({ prompt }) => prompt)

/** The scripted model's next move, from the user's words and the tool results since. */
export function nextMove(prompt: string, results: string[], tools: string[]): Move {
  const plan = (PLANS.find(({ keywords }) => keywords.test(prompt))?.plan ?? summarize)()
  let move = plan.next().value
  for (const result of results) {
    if (result.startsWith('Error')) return `That was not done.\n\n> ${result}`
    // What `connect` returns is a sentence, after which the plan's own call can be made.
    if (!/^[[{]/.test(result)) continue
    move = plan.next(JSON.parse(result) as never).value
  }
  if (typeof move === 'string' || !tools.includes(`${move.server}__connect`)) return move
  return { server: move.server, tool: 'connect' }
}

function* summarize(): ReturnType<Plan> {
  const assessment: Omit<Assessment, 'id'> = yield { tool: 'get_assessment' }
  const { title, vendor, status, score, findings } = assessment
  return [
    `**${title}** (${vendor}) scores **${score} of 100**. Its status is “${status}”.`,
    '',
    '| Finding | Severity | State |',
    '| --- | --- | --- |',
    ...findings.map((f) => `| ${f.title} | ${f.severity} | ${f.resolved ? 'resolved' : 'open'} |`),
  ].join('\n')
}

function* chart(): ReturnType<Plan> {
  const { open }: { open: number } = yield { tool: 'chart_findings' }
  return open > 0
    ? 'Here are the findings. You can resolve them in the chart.'
    : 'No finding is open.'
}

function* resolve(): ReturnType<Plan> {
  const { findings }: { findings: Finding[] } = yield { tool: 'get_assessment' }
  const top = findings.find(({ resolved }) => !resolved)
  if (!top) return 'Every finding of this assessment is resolved already.'
  const { title }: Finding = yield { tool: 'resolve_finding', arguments: { finding: top.key } }
  return `**${title}** is now resolved.`
}

function* check(): ReturnType<Plan> {
  const { documents, gaps }: { documents: string[]; gaps: string[] } = yield {
    tool: 'check_evidence',
  }
  const checked = `I checked ${documents.length} documents`
  if (!gaps.length) return `${checked}, and found no gaps.`
  return [`${checked}. Evidence is still missing for:`, '', ...gaps.map((gap) => `- ${gap}`)].join(
    '\n',
  )
}

function* schedule(): ReturnType<Plan> {
  const { date, format }: { date: string; format: string } = yield { tool: 'schedule_review' }
  return `The next review is on **${date}** (${format.toLowerCase()}).`
}

function* showNotes(): ReturnType<Plan> {
  const { user, notes }: { user: string; notes: string[] } = yield {
    server: 'notes',
    tool: 'list_notes',
  }
  return [`The notes of **${user}**:`, '', ...notes.map((note) => `- ${note}`)].join('\n')
}
