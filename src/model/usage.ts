import type { TokenUsage } from '@ag-ui/core'
import { sizeOf } from './history/fit.ts'
import type { Part, Prompt, RequestUsage } from './model.ts'

/** A provider's counts. `input` includes cache reads and writes, and `output` the reasoning. */
interface Counts {
  input: unknown
  output: unknown
  cacheRead?: unknown
  cacheWrite?: unknown
  reasoning?: unknown
  total?: unknown
}

/** Usage as AG-UI defines it. A count that is not a whole number is left out. */
export function usagePart(counts: Counts): Part {
  const inputTokens = countOf(counts.input) ?? 0
  const reasoningTokens = countOf(counts.reasoning)
  let outputTokens = countOf(counts.output) ?? 0
  // Some providers count reasoning beside the output, which shows in their total.
  if (reasoningTokens && counts.total === inputTokens + outputTokens + reasoningTokens) {
    outputTokens += reasoningTokens
  }
  const usage: TokenUsage = {
    inputTokens,
    outputTokens,
    totalTokens: inputTokens + outputTokens,
    reasoningTokens,
    cachedInputTokens: countOf(counts.cacheRead),
    cacheWriteInputTokens: countOf(counts.cacheWrite),
  }
  return { type: 'usage', usage }
}

export function countOf(value: unknown): number | undefined {
  return typeof value === 'number' && Number.isSafeInteger(value) && value >= 0 ? value : undefined
}

/** Roughly true of English and of JSON. */
const CHARS_PER_TOKEN = 4

/** What a request is likely to be billed for. Where the provider's count is missing, it is estimated. */
export function billedUsage(
  prompt: Prompt,
  {
    reported,
    outputChars,
    isWhole,
  }: { reported?: TokenUsage; outputChars: number; isWhole: boolean },
): RequestUsage['billed'] {
  // Some servers fill in zeros for counts that they do not have.
  if (reported?.totalTokens === 0) reported = undefined
  const outputTokens = Math.ceil(outputChars / CHARS_PER_TOKEN)
  // Anthropic counts the input first and the output last, so a cut answer has only the first.
  if (reported && (isWhole || reported.outputTokens! > 1 || outputTokens <= 1)) return reported
  const inputChars = () =>
    (prompt.system?.length ?? 0) + JSON.stringify(prompt.tools).length + sizeOf(prompt.messages)
  const inputTokens = reported?.inputTokens ?? Math.ceil(inputChars() / CHARS_PER_TOKEN)
  return {
    ...reported,
    inputTokens,
    outputTokens,
    totalTokens: inputTokens + outputTokens,
    estimated: true,
  }
}
