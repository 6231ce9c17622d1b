import { isRecord } from '../../util/json.ts'
import { garbage } from '../failures.ts'

// Readers for the fields of a streamed chat completion, which no provider can be trusted to type.

export type Fields = Record<string, unknown>
export type FinishReason = 'stop' | 'length' | 'content_filter'

interface Usage {
  prompt_tokens?: unknown
  completion_tokens?: unknown
  total_tokens?: unknown
  prompt_tokens_details?: { cached_tokens?: unknown } | null
  completion_tokens_details?: { reasoning_tokens?: unknown } | null
}

const NO_FIELDS: Fields = {}
const NO_ITEMS: Fields[] = []

export function fieldsOf(value: unknown): Fields {
  if (isRecord(value)) return value
  if (value == null) return NO_FIELDS
  throw garbage()
}

export function itemsOf(value: unknown): Fields[] {
  if (value == null) return NO_ITEMS
  if (Array.isArray(value) && value.every(isRecord)) return value
  throw garbage()
}

/** A token of digits may come as a number. */
export function textOf(value: unknown): string {
  if (typeof value === 'string') return value
  if (value == null || typeof value === 'number') return String(value ?? '')
  throw garbage()
}

/** Compatible endpoints let their own reasons through. `undefined` is an answer that failed. */
export function finishReasonOf(reason: string): FinishReason | undefined {
  if (/length|max_tokens|context_window/i.test(reason)) return 'length'
  if (/content_filter|safety|recitation|blocklist|prohibited|spii|refusal/i.test(reason)) {
    return 'content_filter'
  }
  return /error|abort|repetition|malformed|function_call_filter/i.test(reason) ? undefined : 'stop'
}

export function usageOf(usage: Usage) {
  const promptTokens = countOf(usage.prompt_tokens) ?? 0
  const completionTokens = countOf(usage.completion_tokens) ?? 0
  return {
    promptTokens,
    completionTokens,
    totalTokens: countOf(usage.total_tokens) ?? promptTokens + completionTokens,
    promptTokensDetails: { cachedTokens: countOf(usage.prompt_tokens_details?.cached_tokens) },
    completionTokensDetails: {
      reasoningTokens: countOf(usage.completion_tokens_details?.reasoning_tokens),
    },
  }
}

function countOf(value: unknown): number | undefined {
  return typeof value === 'number' ? value : undefined
}
