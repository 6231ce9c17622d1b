import type { ChatError, ChatErrorCode } from '../client/errors.ts'
import { fill, formatTime, type ChatStrings } from './strings.ts'

type WordsByCode = Partial<Record<ChatErrorCode, keyof ChatStrings>>

/** Failures that may pass, so that trying again can help. */
const RETRYABLE: WordsByCode = {
  offline: 'errorOffline',
  stream_cut: 'errorCut',
  model_stream_cut: 'errorCut',
  model_length: 'errorCut',
  output_too_large: 'errorCut',
  run_interrupted: 'errorCut',
  rate_limited: 'errorRateLimited',
  model_rate_limited: 'errorRateLimited',
  busy: 'errorUnavailable',
  model_unavailable: 'errorUnavailable',
  model_timeout: 'errorTimeout',
  model_empty: 'errorEmpty',
  model_error: 'errorModel',
  model_rejected: 'errorModel',
  step_limit: 'errorSteps',
  thread_busy: 'errorBusy',
  popup_blocked: 'errorPopup',
  connection_failed: 'connectFailed',
  storage_full: 'errorFull',
}

/** Failures that the same request would meet again. The user or the operator must change something. */
const FINAL: WordsByCode = {
  budget_exceeded: 'errorBudget',
  run_refused: 'errorRefused',
  model_out_of_credit: 'errorCredit',
  model_unauthorized: 'errorSetup',
  model_not_found: 'errorSetup',
  model_content_filter: 'errorFiltered',
  model_too_long: 'errorTooLarge',
  message_too_long: 'errorTooLarge',
  too_many_messages: 'errorTooLarge',
  body_too_large: 'errorTooLarge',
  metadata_changed: 'errorChanged',
  unknown_interrupt: 'errorExpired',
  interrupt_expired: 'errorExpired',
  invalid_answer: 'errorAnswer',
  thread_changed: 'errorMovedOn',
  has_effects: 'errorEffects',
  owner_changed: 'errorOwner',
}

/** For the other codes, and for a proxy's refusal, which has none. */
const BY_STATUS: Record<number, keyof ChatStrings> = {
  401: 'errorSignIn',
  403: 'errorRefused',
  413: 'errorTooLarge',
  429: 'errorRateLimited',
}

/** An error in plain words. One that has none of its own keeps its message, for the developer. */
export function explainError({ code, status = 0, message }: ChatError, strings: ChatStrings) {
  // The operator wrote this one for the user.
  if (code === 'run_refused') return { summary: message }
  // A budget is for one UTC day.
  if (code === 'budget_exceeded')
    return { summary: fill(strings.errorBudget, formatTime(new Date().setUTCHours(24, 0, 0, 0))) }
  const key = RETRYABLE[code] ?? FINAL[code] ?? BY_STATUS[status]
  return { summary: strings[key ?? 'errorOther'], detail: key ? undefined : message }
}

/** Whether to offer Try again. */
export const canRetry = ({ code }: ChatError) => !FINAL[code]
