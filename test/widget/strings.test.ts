import { expect, test } from 'vitest'
import { ChatError } from '../../src/client/errors.ts'
import { defaultStrings, explainError } from '../../src/ui/strings.ts'

test.each([
  ['unauthorized', 401, 'errorSignIn'],
  ['pin_changed', 403, 'errorRefused'],
  ['rate_limited', 429, 'errorRateLimited'],
  ['body_too_large', 413, 'errorTooLarge'],
  ['model_rate_limited', undefined, 'errorRateLimited'],
  ['model_stream_cut', undefined, 'errorCut'],
  // The provider refused the operator's key: signing in again would not help the user.
  ['model_unauthorized', undefined, 'errorModel'],
])('%s is told in plain words, without its message', (code, status, key) => {
  const error = new ChatError(code, 'For developers', status)
  expect(explainError(error, defaultStrings)).toEqual({ summary: defaultStrings[key] })
})

test('an error with no words of its own keeps its message', () => {
  const error = new ChatError('invalid_config', 'MODEL is not set.', 500)
  expect(explainError(error, defaultStrings).detail).toBe('MODEL is not set.')
})
