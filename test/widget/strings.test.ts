import { expect, test } from 'vitest'
import { ChatError } from '../../src/client/errors.ts'
import { canRetry, explainError } from '../../src/ui/errors.ts'
import { defaultStrings } from '../../src/ui/strings.ts'

test.each([
  ['unauthorized', 401, 'errorSignIn', true],
  ['pin_changed', 403, 'errorRefused', true],
  ['rate_limited', 429, 'errorRateLimited', true],
  ['http_error', 429, 'errorRateLimited', true],
  ['busy', 503, 'errorUnavailable', true],
  ['storage_full', 413, 'errorFull', true],
  ['body_too_large', 413, 'errorTooLarge', false],
  ['message_too_long', 422, 'errorTooLarge', false],
  ['has_effects', 409, 'errorEffects', false],
  ['model_rate_limited', undefined, 'errorRateLimited', true],
  ['model_stream_cut', undefined, 'errorCut', true],
  ['model_empty', undefined, 'errorEmpty', true],
  ['model_unavailable', undefined, 'errorUnavailable', true],
  ['model_timeout', undefined, 'errorTimeout', true],
  ['model_error', undefined, 'errorModel', true],
  ['model_too_long', undefined, 'errorTooLarge', false],
  ['model_content_filter', undefined, 'errorFiltered', false],
  // These are the operator's to fix: neither waiting nor signing in again would help the user.
  ['model_out_of_credit', undefined, 'errorCredit', false],
  ['model_unauthorized', undefined, 'errorSetup', false],
  ['model_not_found', undefined, 'errorSetup', false],
])('%s (%s) is told as %s, and Try again is %s', (code, status, key, retry) => {
  const error = new ChatError(code, 'For developers', status)
  expect(explainError(error, defaultStrings)).toEqual({ summary: defaultStrings[key] })
  expect(canRetry(error)).toBe(retry)
})

test('an error with no words of its own keeps its message', () => {
  const error = new ChatError('invalid_config', 'MODEL is not set.', 500)
  expect(explainError(error, defaultStrings).detail).toBe('MODEL is not set.')
})
