import { isLastEvent, type RunEvent } from '../protocol/events.ts'

/** The events of one run, for any number of readers, each at its own pace. */
export class EventLog {
  readonly runSeq: number
  readonly events: RunEvent[]
  #grown: PromiseWithResolvers<void> | undefined

  constructor(runSeq: number, events: RunEvent[] = []) {
    this.runSeq = runSeq
    this.events = events
  }

  append(event: RunEvent): void {
    this.events.push(event)
    this.#grown?.resolve()
    this.#grown = undefined
  }

  /** The index of the event after the one with this id, if the id is one of this log's. */
  indexAfter(eventId: string): number | undefined {
    const [, runSeq, index] = /^(\d+)-(\d+)$/.exec(eventId) ?? []
    const isOurs = Number(runSeq) === this.runSeq && Number(index) < this.events.length
    return isOurs ? Number(index) + 1 : undefined
  }

  /** SSE frames from an index on, until the run's last event. */
  async *frames(from: number): AsyncGenerator<string> {
    for (let index = from; ;) {
      let text = ''
      for (; index < this.events.length && text.length < BATCH_CHARS; index++) {
        const event = this.events[index]!
        text += frame(event, eventId(this.runSeq, isLastEvent(event) ? 'end' : index))
      }
      if (text) yield text
      else if (this.events.length > 0 && isLastEvent(this.events.at(-1)!)) return
      else await (this.#grown ??= Promise.withResolvers()).promise
    }
  }
}

const BATCH_CHARS = 64_000

export function eventId(runSeq: number, index: number | 'end'): string {
  return `${runSeq}-${index}`
}

export function frame(event: RunEvent, id?: string): string {
  return `${id ? `id: ${id}\n` : ''}data: ${JSON.stringify(event)}\n\n`
}
