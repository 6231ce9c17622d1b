import type { ModelError } from '../model/errors.ts'
import type { MediaKind, ModelObserver, RequestUsage } from '../model/model.ts'
import type { RunEvent } from '../protocol/events.ts'
import type { Meter } from './host.ts'
import type { RunSummary } from './summary.ts'

export interface ObserverContext {
  summary: RunSummary
  meter: Meter | undefined
  emit(event: RunEvent): void
  /** Gives an error to the operator's `onError`. */
  report(error: unknown): void
}

/** Tells the user, the log and the operator what happened around a run's answers. */
export class RunObserver implements ModelObserver {
  readonly #context: ObserverContext
  /** Each model's latest failure in this step. */
  readonly #failures = new Map<string, ModelError>()
  readonly #skipped = new Set<MediaKind>()
  #keptMessages = Infinity

  constructor(context: ObserverContext) {
    this.#context = context
  }

  onUsage(model: string, usage: RequestUsage): void {
    this.#context.summary.addUsage(usage)
    this.#context.meter?.add(model, usage.billed)
  }

  onAnswer(model: string): void {
    this.#context.summary.model = model
  }

  onFailure(model: string, error: ModelError): void {
    this.#context.summary.addModelError(model, error)
    this.#failures.set(model, error)
  }

  /** Each step tells of the same cut again. The user hears only of a deeper one. */
  onTrimmed(keptMessages: number): void {
    if (keptMessages >= this.#keptMessages) return
    this.#keptMessages = keptMessages
    this.#context.emit({ type: 'CUSTOM', name: 'history_trimmed', value: { keptMessages } })
  }

  onSkipped(given: MediaKind[]): void {
    const kinds = given.filter((kind) => !this.#skipped.has(kind) && this.#skipped.add(kind))
    if (kinds.length > 0)
      this.#context.emit({ type: 'CUSTOM', name: 'content_skipped', value: { kinds } })
  }

  /** Reports the failures that a step got past. The run reports the one that ends it. */
  reportFailuresBesides(ending: unknown): void {
    for (const error of this.#failures.values()) if (error !== ending) this.#context.report(error)
    this.#failures.clear()
  }
}
