import { ModelError } from '../errors.ts'
import { countChatMessages, fitHistory, sizeOf } from '../history/fit.ts'
import { blamedBy, guesses, mediaOf, without, type Suspect } from '../history/suspects.ts'
import type { Model, ModelObserver, Prompt } from '../model.ts'

/** Of a history that the provider calls too long, the next try keeps this much. */
const SHRINK = { first: 0.75, later: 0.5 }
/** A history of this many characters is not suspected of being too long. */
const FITS_ANY_MODEL = 16_000

/** How a request differs from the prompt that was given. */
interface Changes {
  omitted: ReadonlySet<Suspect>
  maxChars: number
}

/**
 * Keeps a chat from getting stuck on its own history. When the provider refuses a request, this
 * sends it again shorter, or without what may be at fault. What worked is kept for the run.
 */
export function withRecovery(model: Model, observer: ModelObserver): Model {
  let accepted: Changes = { omitted: new Set(), maxChars: Infinity }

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
      const search = new Search(given, accepted.omitted)
      let trial = accepted

      for (;;) {
        const prompt = without(given, trial.omitted)
        const sent = { ...prompt, messages: fitHistory(prompt.messages, trial.maxChars) }
        let hasOutput = false
        try {
          return await model.stream(sent, signal, (part) => {
            if (!hasOutput) {
              hasOutput = true
              accepted = trial
              tell(given, sent)
            }
            emit(part)
          })
        } catch (error) {
          if (hasOutput || !(error instanceof ModelError)) throw error
          if (error.code === 'model_too_long') {
            const maxChars = shrink(prompt, trial.maxChars)
            if (maxChars === undefined) throw error
            trial = { ...trial, maxChars }
          } else if (mayLieInPrompt(error)) trial = search.next(trial, error)
          else throw error
        }
      }
    },
  }
}

/** A smaller size for the history, if it can get any smaller and is above `floor`. */
function shrink({ messages }: Prompt, maxChars: number, floor = 0): number | undefined {
  const size = sizeOf(fitHistory(messages, maxChars))
  const target = Math.floor(size * (maxChars === Infinity ? SHRINK.first : SHRINK.later))
  return size > floor && sizeOf(fitHistory(messages, target)) < size ? target : undefined
}

/** Looks for a change to a prompt that the provider takes. It tries nothing twice, so it ends. */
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

  /** What to try after a refusal. When nothing is left to try, it throws the first refusal. */
  next({ maxChars }: Changes, error: ModelError): Changes {
    this.#firstError ??= error
    const blamed = this.#untried(blamedBy(this.#prompt, error))
    const omitted = blamed ?? this.#untried(guesses(this.#prompt, error))
    if (omitted) {
      this.#blamed = blamed ?? this.#blamed
      this.#tried.push(omitted)
      return { omitted, maxChars }
    }
    // Providers have many ways to say "too long", so the length is the last guess.
    const shorter =
      error.code !== 'model_content_filter' && shrink(this.#prompt, maxChars, FITS_ANY_MODEL)
    if (!shorter) throw this.#firstError
    return { omitted: this.#blamed, maxChars: shorter }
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
