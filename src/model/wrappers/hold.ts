import { ignore } from '../../util/async.ts'
import type { Model, Part } from '../model.ts'

/**
 * Asks the model at once, but lets nothing come of it, not even a failure, until the request is
 * confirmed. If it is not, it is dropped with no output.
 */
export function withHeldOutput(model: Model, isConfirmed: Promise<boolean>): Model {
  return {
    async stream(prompt, runSignal, emit) {
      const request = new AbortController()
      const signal = AbortSignal.any([runSignal, request.signal])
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
        if (held) request.abort()
        // A dropped request is billed too, and reports its usage as it ends.
        await ended
      }
    },
  }
}
