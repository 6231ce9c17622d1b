import { ModelError } from '../errors.ts'
import { countChatMessages, fitHistory, sizeOf } from '../history/fit.ts'
import { imagesOf, suspectsIn, without, type Suspect } from '../history/suspects.ts'
import type { Model, ModelObserver, Prompt } from '../model.ts'

/** Of a history that the provider calls too long, the next try keeps this much. */
const SHRINK = { first: 0.75, later: 0.5 }

/**
 * Keeps a chat from getting stuck on its own history. When the provider refuses a request, this
 * sends it again shorter, or without what may be at fault. What worked is kept for the run.
 */
export function withRecovery(model: Model, observer: ModelObserver): Model {
  let maxChars = Infinity
  let omitted: Suspect[] = []

  function tell(given: Prompt, sent: Prompt): void {
    if (sent.messages.length < given.messages.length) {
      observer.onTrimmed(countChatMessages(sent.messages))
    }
    const latestImages = ({ messages }: Prompt) =>
      imagesOf(messages.findLast(({ role }) => role === 'user')).length
    if (latestImages(sent) < latestImages(given)) observer.onSkipped(['image'])
  }

  return {
    async stream(given, signal, emit) {
      let trial: Suspect[] = []
      let untried: Suspect[][] | undefined
      let refusal: ModelError | undefined

      for (;;) {
        const prompt = without(given, [...omitted, ...trial])
        const sent = { ...prompt, messages: fitHistory(prompt.messages, maxChars) }
        let hasOutput = false
        try {
          return await model.stream(sent, signal, (part) => {
            if (!hasOutput) {
              hasOutput = true
              omitted = [...omitted, ...trial]
              tell(given, sent)
            }
            emit(part)
          })
        } catch (error) {
          if (hasOutput || !(error instanceof ModelError)) throw error
          if (error.code === 'model_too_long') {
            const size = sizeOf(sent.messages)
            const target = Math.floor(size * (maxChars === Infinity ? SHRINK.first : SHRINK.later))
            if (sizeOf(fitHistory(prompt.messages, target)) >= size) throw error
            maxChars = target
            continue
          }
          if (!mayLieInPrompt(error)) throw error
          refusal ??= error
          untried ??= suspectsIn(given, error)
          const next = untried.shift()
          if (!next) throw refusal
          trial = next
        }
      }
    },
  }
}

function mayLieInPrompt({ code, retry }: ModelError): boolean {
  return (
    code === 'model_rejected' ||
    code === 'model_content_filter' ||
    (code === 'model_error' && !retry)
  )
}
