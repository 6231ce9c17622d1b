import type { Limits } from '../config/limits.ts'
import type { RunEvent } from '../protocol/events.ts'
import { ReplyMemory } from '../tools/memory.ts'
import { CallError, RunError } from '../util/errors.ts'
import type { Memory } from '../util/memory.ts'

/** What a run may read and emit in all. With its copies, more would not fit a Worker's 128 MB. */
const RUN_BYTES = 16 * 1024 * 1024
/** The part of that which results cannot take, so that the model can still answer. */
const ANSWER_BYTES = 1024 * 1024
const BYTES_A_CHAR = 2
/** An event is held twice: for its readers, and as part of a message. */
const EVENT_COPIES = 2

/** Counts the reply to one call. */
export interface ReplyMeter {
  /** Throws a `CallError` when the reply does not fit, which fails that call alone. */
  onRead(bytes: number): void
  /** What was read has become the call's result. */
  keep(): void
  drop(): void
}

/** Counts what one run holds in memory, against its own limit and against the isolate's. */
export class RunBudget {
  readonly #memory: Memory | undefined
  readonly #endRun: (error: RunError) => void
  #room: number
  /** The step in which a result first did not fit. */
  #fullAtStep: string | undefined

  constructor(limits: Limits, memory: Memory | undefined, endRun: (error: RunError) => void) {
    this.#room = Math.max(RUN_BYTES, 2 * limits.bodyBytes)
    this.#memory = memory
    this.#endRun = endRun
  }

  /** Counts an event. A result is not counted here, but piece by piece as it is read. */
  observe(event: RunEvent): void {
    if (event.type === 'TOOL_CALL_RESULT') return
    const bytes = JSON.stringify(event).length * BYTES_A_CHAR
    this.#room -= bytes
    if (this.#room < 0 || this.#memory?.take(bytes * EVENT_COPIES) === false) this.#end()
  }

  meter(stepId: string): ReplyMeter {
    const reply = new ReplyMemory(this.#memory)
    const drop = () => {
      this.#room += reply.bytes
      reply.drop()
    }
    const refuse = (reason: string) => {
      // At once, so that the replies being read beside this one can have the room.
      drop()
      return new CallError('result_too_large', `The call may have run, but ${reason}.`)
    }
    const onRead = (bytes: number) => {
      if (this.#room - bytes < ANSWER_BYTES) {
        // The model was told so in an earlier step, and has asked for more all the same.
        if ((this.#fullAtStep ??= stepId) !== stepId) this.#end()
        throw refuse('its result is too large to hold beside the others of this run')
      }
      if (!reply.add(bytes)) throw refuse('the service has no memory for its result just now')
      this.#room -= bytes
    }
    return { onRead, keep: () => reply.keep(), drop }
  }

  #end(): void {
    const message = 'The answers and tool results of this run are too large to hold.'
    this.#endRun(new RunError('output_too_large', message))
  }
}
