import { ModelError } from '../errors.ts'
import { countChatMessages, fitHistory, sizeOf } from '../history/fit.ts'
import { blamedBy, guesses, mediaOf, without, type Suspect } from '../history/suspects.ts'
import type { Model, ModelObserver, Prompt } from '../model.ts'

/** Of a history that the provider calls too long, the next try keeps this much. */
const SHRINK = { first: 0.75, later: 0.5 }

/**
 * Keeps a chat from getting stuck on its own history. When the provider refuses a request, this
 * sends it again shorter, or without what may be at fault. What worked is kept for the run.
 */
export function withRecovery(model: Model, observer: ModelObserver): Model {
  let maxChars = Infinity
  let omitted: ReadonlySet<Suspect> = new Set()

  function tell(given: Prompt, sent: Prompt): void {
    if (sent.messages.length < given.messages.length) {
      observer.onTrimmed(countChatMessages(sent.messages))
    }
    const latestMedia = ({ messages }: Prompt) =>
      mediaOf(messages.findLast(({ role }) => role === 'user'))
    const kept = new Set(latestMedia(sent))
    observer.onSkipped(latestMedia(given).flatMap((media) => (kept.has(media) ? [] : media.type)))
  }

  return {
    async stream(given, signal, emit) {
      const search = new Search(given, omitted)
      let trial = omitted

      for (;;) {
        const prompt = without(given, trial)
        const sent = { ...prompt, messages: fitHistory(prompt.messages, maxChars) }
        let hasOutput = false
        try {
          return await model.stream(sent, signal, (part) => {
            if (!hasOutput) {
              hasOutput = true
              omitted = trial
              tell(given, sent)
            }
            emit(part)
          })
        } catch (error) {
          if (hasOutput || !(error instanceof ModelError)) throw error
          if (error.code === 'model_too_long') maxChars = shrink(prompt, maxChars, error)
          else if (mayLieInPrompt(error)) trial = search.next(error)
          else throw error
        }
      }
    },
  }
}

/** A smaller size for the history. Throws the error if the history can get no smaller. */
function shrink({ messages }: Prompt, maxChars: number, error: ModelError): number {
  const size = sizeOf(fitHistory(messages, maxChars))
  const target = Math.floor(size * (maxChars === Infinity ? SHRINK.first : SHRINK.later))
  if (sizeOf(fitHistory(messages, target)) < size) return target
  throw error
}

/** Looks for what to leave out of a prompt. It tries nothing twice, so it ends. */
class Search {
  readonly #prompt: Prompt
  readonly #tried: ReadonlySet<Suspect>[]
  #blamed: ReadonlySet<Suspect>
  #firstError: ModelError | undefined

  constructor(prompt: Prompt, omitted: ReadonlySet<Suspect>) {
    this.#prompt = prompt
    this.#blamed = omitted
    this.#tried = [omitted]
  }

  /** What to leave out next. When nothing is left to try, it throws the first refusal. */
  next(error: ModelError): ReadonlySet<Suspect> {
    this.#firstError ??= error
    const blamed = this.#untried(blamedBy(this.#prompt, error))
    const next = blamed ?? this.#untried(guesses(this.#prompt, error))
    if (!next) throw this.#firstError
    this.#blamed = blamed ?? this.#blamed
    this.#tried.push(next)
    return next
  }

  #untried(lists: Suspect[][]): ReadonlySet<Suspect> | undefined {
    const wasTried = (set: Set<Suspect>) =>
      this.#tried.some(
        (tried) => tried.size === set.size && set.values().every((it) => tried.has(it)),
      )
    return lists.map((list) => new Set([...this.#blamed, ...list])).find((set) => !wasTried(set))
  }
}

function mayLieInPrompt({ code, retry }: ModelError): boolean {
  return (
    code === 'model_rejected' ||
    code === 'model_content_filter' ||
    (code === 'model_error' && !retry)
  )
}
