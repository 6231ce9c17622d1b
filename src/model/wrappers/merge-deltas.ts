import type { Delta, Model, Part } from '../model.ts'

/** An event costs far more CPU than its text. This is also the longest that text is held back. */
const WINDOW_MS = 40

/**
 * Passes on at most one delta a window for each message or call.
 * The first delta of each goes at once. So does any that comes a window after the last was sent.
 */
export function withMergedDeltas(model: Model): Model {
  return {
    async stream(prompt, signal, emit) {
      let last: Delta | undefined
      let held = ''
      let sentAt = 0
      let timer: number | null = null

      function flush(): void {
        clearTimeout(timer)
        timer = null
        if (!held || !last) return
        const delta = held
        held = ''
        sentAt = Date.now()
        emit({ ...last, delta })
      }

      function merge(part: Part): void {
        if (!('delta' in part)) {
          flush()
          last = undefined
          return emit(part)
        }
        if (!part.delta) return
        const goesOn = part.type === last?.type && part.id === last.id
        if (!goesOn) flush()
        last = part
        held += part.delta
        // A steady stream is flushed by its own deltas, which saves waking up for the timer.
        if (!goesOn || Date.now() - sentAt >= WINDOW_MS) flush()
        else timer ??= setTimeout(flush, WINDOW_MS)
      }

      try {
        await model.stream(prompt, signal, merge)
      } finally {
        flush()
      }
    },
  }
}
