import { LRUCache } from 'lru-cache'
import { ModelError } from '../errors.ts'
import type { Model, ModelObserver } from '../model.ts'

/** A bad answer is billed, so it gets fewer tries. */
const TRIES = { outage: 3, 'bad-answer': 2 }
const FIRST_BACKOFF_MS = 400
/** A user would rather hear of the failure than wait longer. */
const MAX_WAIT_MS = 30_000
/** A model that was down goes last for ten times as long as it kept a run waiting. */
const COOLDOWN = { factor: 10, maxMs: 300_000 }

/** Until when each model goes last, by its key. It is shared by the runs of an isolate. */
const cooldowns = new LRUCache<string, number>({ max: 1000 })

export interface Candidate {
  model: Model
  name: string
  /** The same for one model at one provider. */
  key: string
}

/**
 * Asks each model in turn until one answers, then retries those whose failure may pass.
 * Once a model has answered, it is asked first for the rest of the run.
 */
export function withFallback(candidates: Candidate[], observer: ModelObserver): Model {
  const isCoolingDown = ({ key }: Candidate) => (cooldowns.get(key) ?? 0) > Date.now()
  let order = candidates.toSorted((a, b) => Number(isCoolingDown(a)) - Number(isCoolingDown(b)))

  return {
    async stream(prompt, signal, emit) {
      const queue = order.map((candidate) => ({ candidate, tries: 0, readyAt: 0 }))
      const failures = new Map<Candidate, ModelError>()

      for (let next = queue.shift(); next; next = queue.shift()) {
        const { candidate, readyAt } = next
        if (readyAt > Date.now()) await scheduler.wait(readyAt - Date.now(), { signal })
        const startedAt = Date.now()
        let output: 'reasoning' | 'answer' | undefined
        try {
          await candidate.model.stream(prompt, signal, (part) => {
            if (!output) observer.onAnswer(candidate.name)
            output =
              output !== 'answer' && part.type.startsWith('reasoning') ? 'reasoning' : 'answer'
            emit(part)
          })
          order = [candidate, ...order.filter((other) => other !== candidate)]
          return
        } catch (error) {
          if (!(error instanceof ModelError)) throw error
          // Reasoning that led to no usable answer can be followed by another try. Text cannot.
          if (output === 'answer' || (output && error.retry !== 'bad-answer')) throw error
          failures.set(candidate, error)
          if (error.retry === 'outage' || error.code === 'model_timeout')
            coolDown(candidate, startedAt)
          const wait = retryDelayMs(error, ++next.tries)
          if (wait === undefined) continue
          queue.push({ ...next, readyAt: Date.now() + wait })
          queue.sort((a, b) => a.readyAt - b.readyAt)
        }
      }
      // A failure that may pass tells the user that trying again can help.
      const errors = candidates.map((candidate) => failures.get(candidate)!)
      throw errors.find((error) => error.retry) ?? errors[0]
    },
  }
}

function coolDown({ key }: Candidate, startedAt: number): void {
  const now = Date.now()
  cooldowns.set(key, now + Math.min((now - startedAt) * COOLDOWN.factor, COOLDOWN.maxMs))
}

/** How long to wait before the next try, if there is to be one. */
function retryDelayMs({ retry, retryAfterMs }: ModelError, tries: number): number | undefined {
  if (!retry || tries >= TRIES[retry]) return undefined
  if (retry === 'bad-answer') return 0
  const wait = retryAfterMs ?? FIRST_BACKOFF_MS * 2 ** (tries - 1) * (1 + Math.random() / 2)
  return wait > MAX_WAIT_MS ? undefined : wait
}
