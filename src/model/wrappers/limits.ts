import type { TokenUsage } from '@ag-ui/core'
import type { Limits } from '../../config/limits.ts'
import { unlessAborted } from '../../util/async.ts'
import { hasText } from '../../util/text.ts'
import { checkCallCount, ModelError, tooLarge } from '../errors.ts'
import type { Model, ModelObserver, Part } from '../model.ts'
import { billedUsage } from '../usage.ts'

/** What a part costs besides its text, so an endless run of tiny ones ends too. */
const PART_OVERHEAD = 16

/**
 * Holds each request to the limits on silence, size and calls, and fails an empty answer.
 * The request's usage and failure go to the observer.
 */
export function withLimits(
  model: Model,
  name: string,
  limits: Limits,
  observer: ModelObserver,
): Model {
  return {
    async stream(prompt, runSignal, emit) {
      runSignal.throwIfAborted()
      const request = new AbortController()
      const { signal } = request
      const stop = () => request.abort(runSignal.reason)
      runSignal.addEventListener('abort', stop)
      const idle = watchIdle(limits.modelIdleSeconds, request)
      let usage: TokenUsage | undefined
      let size = 0
      let outputChars = 0
      let isWhole = false
      let calls = 0
      let hasAnswer = false

      function check(part: Part): void {
        signal.throwIfAborted()
        if (part.type === 'usage') return void (usage = part.usage)
        idle.touch()
        size += PART_OVERHEAD + textOf(part).length
        if ('delta' in part) outputChars += part.delta.length
        if (size > limits.bodyBytes) throw tooLarge()
        if (part.type === 'call') checkCallCount(++calls)
        hasAnswer ||= part.type === 'call' || (part.type === 'text' && hasText(part.delta))
        emit(part)
      }

      try {
        // An adapter of the operator's may ignore the signal.
        await unlessAborted(model.stream(prompt, signal, check), signal)
        isWhole = true
        if (!hasAnswer) {
          throw new ModelError('model_empty', 'The model gave an empty answer.', {
            retry: 'bad-answer',
          })
        }
      } catch (cause) {
        stop()
        runSignal.throwIfAborted()
        const error =
          cause instanceof ModelError
            ? cause
            : new ModelError('model_error', 'The model failed to answer.', { cause })
        observer.onFailure(name, error)
        throw error
      } finally {
        idle.end()
        runSignal.removeEventListener('abort', stop)
        // A request that was refused is not billed. One that was stopped is.
        if (usage || size > 0 || isWhole || runSignal.aborted) {
          const billed = billedUsage(prompt, { reported: usage, outputChars, isWhole })
          observer.onUsage(name, { reported: usage, billed })
        }
      }
    },
  }
}

function textOf(part: Exclude<Part, { type: 'usage' }>): string {
  if ('delta' in part) return part.delta
  if ('signature' in part) return part.signature
  if (part.type === 'source') return part.url
  return part.type === 'call' ? part.id + part.name : part.arguments
}

/** One timer for the whole answer: resetting it for each token would cost more than the token. */
function watchIdle(seconds: number, request: AbortController) {
  let lastHeard = Date.now()
  let timer = setTimeout(check, seconds * 1000)
  function check(): void {
    const left = lastHeard + seconds * 1000 - Date.now()
    if (left > 0) timer = setTimeout(check, left)
    else
      request.abort(
        new ModelError('model_timeout', `The model sent nothing for ${seconds} seconds.`),
      )
  }
  return { touch: () => void (lastHeard = Date.now()), end: () => clearTimeout(timer) }
}
