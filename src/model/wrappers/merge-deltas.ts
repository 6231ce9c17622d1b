import type { Delta, Model, Part } from '../model.ts'

/** An event costs far more CPU than its text. This is also the longest that text is held back. */
const WINDOW_MS = 40

/**
 * Passes on at most one delta a window for each message or call.
 * The first delta of each, and any that follows a quiet window, goes at once.
 */
export function withMergedDeltas(model: Model): Model {
  return {
    async stream(prompt, signal, emit) {
      let last: Delta | undefined
      let held = ''
      let timer: number | null = null

      function send(delta: Delta): void {
        emit((last = delta))
        timer ??= setTimeout(() => {
          timer = null
          flush()
        }, WINDOW_MS)
      }

      function flush(): void {
        if (held && last) send({ ...last, delta: held })
        held = ''
      }

      function merge(part: Part): void {
        if (!('delta' in part)) {
          flush()
          last = undefined
          emit(part)
        } else if (timer !== null && part.type === last?.type && part.id === last.id) {
          held += part.delta
        } else {
          flush()
          if (part.delta) send(part)
        }
      }

      try {
        await model.stream(prompt, signal, merge)
      } finally {
        flush()
        clearTimeout(timer)
      }
    },
  }
}
