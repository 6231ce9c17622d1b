import type { Message, RunEvent } from '../protocol/events.ts'
import { applyEvent } from '../protocol/transcript.ts'
import { timestamp, withMetadata, type MessageTable } from './message-table.ts'
import type { RunState } from './run-state.ts'

/** Rows written are billed, so an unfinished message is saved at growing intervals. */
const CHECKPOINT_MS = { first: 500, longest: 10_000 }

/** These events finish a message, so it is saved at once. A call is thus stored before it is sent. */
const BOUNDARIES = new Set<RunEvent['type']>([
  'REASONING_END',
  'TEXT_MESSAGE_END',
  'TOOL_CALL_END',
  'TOOL_CALL_RESULT',
  'ACTIVITY_SNAPSHOT',
  'RUN_FINISHED',
  'RUN_ERROR',
])

/** Stores a run's messages as its events come. What storage throws goes to `onFailure`. */
export class Recorder {
  readonly #table: MessageTable
  readonly #runId: string
  readonly #onFailure: (error: unknown) => void
  /** The messages that may still change, and the number of the first. */
  #messages: Message[] = []
  #firstSeq: number
  /** When each of those messages began. */
  #times: string[] = []
  readonly #unsaved = new Set<number>()
  #timer: number | null = null
  #delay = CHECKPOINT_MS.first

  constructor(table: MessageTable, run: RunState, onFailure: (error: unknown) => void) {
    this.#table = table
    this.#runId = run.runId
    this.#firstSeq = run.baseSeq + 1
    this.#onFailure = onFailure
  }

  record(event: RunEvent): void {
    const index = applyEvent(this.#messages, event)
    if (index !== undefined) {
      this.#unsaved.add(index)
      this.#times[index] ??= timestamp()
    }
    if (BOUNDARIES.has(event.type)) this.#save()
    else if (index !== undefined) this.#timer ??= setTimeout(() => this.#checkpoint(), this.#delay)

    // Nothing before a result changes again, and results can be large.
    if (event.type === 'TOOL_CALL_RESULT' && this.#unsaved.size === 0) {
      this.#firstSeq += this.#messages.length
      this.#messages = []
      this.#times = []
    }
  }

  #checkpoint(): void {
    this.#delay = Math.min(this.#delay * 2, CHECKPOINT_MS.longest)
    this.#save()
  }

  #save(): void {
    clearTimeout(this.#timer)
    this.#timer = null
    try {
      for (const index of this.#unsaved) {
        const message = this.#messages[index]!
        const runId = message.role === 'assistant' ? this.#runId : undefined
        const stamped = withMetadata(message, { createdAt: this.#times[index], runId })
        this.#table.put(this.#firstSeq + index, stamped)
      }
      this.#unsaved.clear()
    } catch (error) {
      this.#onFailure(error)
    }
  }
}
