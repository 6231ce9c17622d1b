import type { TokenUsage } from '@ag-ui/core'
import type { Part } from './model.ts'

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
