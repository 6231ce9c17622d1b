import { isLastEvent, type RunEvent } from '../protocol/events.ts'
import { split } from '../util/text.ts'

const BATCH_CHARS = 64_000

/** The events of one run, for any number of readers, each at its own pace. */
export class EventLog {
  /** Each event as JSON, which all readers share. */
  readonly lines: string[]
  readonly #key: string
  #ended: boolean
  #grown: PromiseWithResolvers<void> | undefined

  /** An empty log, or the whole log of an ended run. */
  constructor(key: string, lines: string[] = []) {
    this.#key = key
    this.lines = lines
    this.#ended = lines.length > 0
  }

  append(event: RunEvent): void {
    this.lines.push(JSON.stringify(event))
    this.#ended = isLastEvent(event)
    this.#grown?.resolve()
    this.#grown = undefined
  }

  /** The index of the event after the one with this id, if the id is one of this log's. */
  indexAfter(id: string): number | undefined {
    const [, key, index] = /^(\w+)-(\d+)$/.exec(id) ?? []
    return key === this.#key && Number(index) < this.lines.length ? Number(index) + 1 : undefined
  }

  /** SSE frames from an index on, until the run's last event. */
  async *frames(from: number): AsyncGenerator<string> {
    for (let index = from; index < this.lines.length || !this.#ended;) {
      if (index === this.lines.length) await (this.#grown ??= Promise.withResolvers()).promise
      let text = ''
      for (; index < this.lines.length && text.length < BATCH_CHARS; index++) {
        const line = this.lines[index]!
        const isLast = this.#ended && index === this.lines.length - 1
        text += `${idField(this.#key, isLast ? 'end' : index)}data: `
        if (line.length > BATCH_CHARS) {
          // In slices, so that a slow reader holds no copy of its own.
          yield* [text, ...split(line, BATCH_CHARS)]
          text = '\n\n'
        } else {
          text += `${line}\n\n`
        }
      }
      yield text
    }
  }
}

export function eventId(key: string, index: number | 'end'): string {
  return `${key}-${index}`
}

export function idField(key: string, index: number | 'end'): string {
  return `id: ${eventId(key, index)}\n`
}
