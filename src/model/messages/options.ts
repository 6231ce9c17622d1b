import type { Endpoint } from '../../config/endpoint.ts'
import { optionalFieldsOf, type Fields } from '../wire/fields.ts'
import type { Thinking } from './types.ts'

/** The API demands a limit. Every Claude since version 4 takes this one. */
const MAX_TOKENS = 32_000

/** Up to version 4.5, Claude thinks within a budget of tokens, and takes no effort level. */
const THINKS_BY_BUDGET = /claude-(3|[a-z]+-4([-.][015])?(?![-.]?\d{1,2}\b))/
/** From version 5 on, most models refuse to have thinking turned off. */
const ALWAYS_THINKS = /claude-[a-z]+-[5-9]/
const MIN_BUDGET = 1024
const BUDGETS: Record<string, number> = { minimal: MIN_BUDGET, low: 2048, medium: 8192 }

/** The operator's options, with those that all APIs share put in this API's terms. */
export function toOptions({ name, options }: Endpoint): Fields {
  const { reasoning_effort: effort, max_completion_tokens, ...rest } = options
  const maxTokens = rest.max_tokens ?? max_completion_tokens ?? MAX_TOKENS
  const { thinking, level } = effort == null ? {} : toThinking(name, `${effort}`, Number(maxTokens))
  return {
    thinking,
    ...rest,
    ...(level && { output_config: { effort: level, ...optionalFieldsOf(rest.output_config) } }),
    max_tokens: maxTokens,
  }
}

function toThinking(
  model: string,
  effort: string,
  maxTokens: number,
): { thinking?: Thinking; level?: string } {
  if (effort === 'none') {
    return ALWAYS_THINKS.test(model) ? { level: 'low' } : { thinking: { type: 'disabled' } }
  }
  if (!THINKS_BY_BUDGET.test(model)) {
    const level = effort === 'minimal' ? 'low' : effort
    return { thinking: { type: 'adaptive', display: 'summarized' }, level }
  }
  // The budget is part of `max_tokens`, and must leave room for the answer.
  if (maxTokens <= MIN_BUDGET) return {}
  const budget = Math.min(BUDGETS[effort] ?? Infinity, Math.floor(maxTokens / 2))
  return { thinking: { type: 'enabled', budget_tokens: Math.max(budget, MIN_BUDGET) } }
}
