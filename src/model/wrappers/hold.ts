import { ignore } from '../../util/async.ts'
import type { Model, Part } from '../model.ts'

/**
 * For a prompt that is only a guess. The model is asked at once, but nothing comes of it, not even
 * a failure, until the guess is confirmed. If it proves wrong, the request is dropped with no output.
 */
export function withHeldOutput(model: Model, isConfirmed: Promise<boolean>): Model {
  return {
    async stream(prompt, runSignal, emit) {
      const guess = new AbortController()
      const signal = AbortSignal.any([runSignal, guess.signal])
      let held: Part[] | undefined = []
      const streaming = model.stream(prompt, signal, (part) =>
        held ? held.push(part) : emit(part),
      )
      const ended = streaming.catch(ignore)
      try {
        if (!(await isConfirmed)) return
        for (const part of held) emit(part)
        held = undefined
        await streaming
      } finally {
        if (held) guess.abort()
        // A dropped request is billed too, and reports its usage as it ends.
        await ended
      }
    },
  }
}
