import type { RunEvent } from '../protocol/events.ts'
import { mayHoldMedia, type Presenter } from './media-replies.ts'
import type { EndedRun } from './run-state.ts'

const BATCH_CHARS = 64_000

/** The events of one run but for its last, for any number of readers, each at its own pace. */
export class EventLog {
  /** Each event as JSON, which all readers share. */
  readonly lines: string[]
  readonly #key: string
  #ended: EndedRun | undefined
  #changed: PromiseWithResolvers<void> | undefined

  constructor(key: string, lines: string[] = []) {
    this.#key = key
    this.lines = lines
  }

  append(event: RunEvent): void {
    this.lines.push(JSON.stringify(event))
    this.#wakeReaders()
  }

  close(run: EndedRun): this {
    this.#ended = run
    this.#wakeReaders()
    return this
  }

  /** Resolves at the next event, or when the log is closed. */
  async nextChange(): Promise<void> {
    if (!this.#ended) await (this.#changed ??= Promise.withResolvers()).promise
  }

  /** The index of the event after the one with this id, if the id is one of this log's. */
  indexAfter(id: string): number | undefined {
    const [, key, index] = /^(\w+)-(\d+)$/.exec(id) ?? []
    return key === this.#key && Number(index) < this.lines.length ? Number(index) + 1 : undefined
  }

  /** SSE frames from an index on. Returns the run once it has ended. */
  async *frames(from: number, present: Presenter): AsyncGenerator<string, EndedRun> {
    for (let index = from; ;) {
      if (index >= this.lines.length) {
        if (this.#ended) return this.#ended
        await this.nextChange()
      }
      let text = ''
      for (; index < this.lines.length && text.length < BATCH_CHARS; index++) {
        const line = this.lines[index]!
        const hasMedia = mayHoldMedia(line)
        text += `${idField(this.#key, index)}data: `
        if (hasMedia || line.length > BATCH_CHARS) {
          // Not joined to `text`, or each slow reader would hold a copy of its own.
          yield text
          yield* hasMedia ? present(line) : [line]
          text = '\n\n'
        } else {
          text += `${line}\n\n`
        }
      }
      yield text
    }
  }

  #wakeReaders(): void {
    this.#changed?.resolve()
    this.#changed = undefined
  }
}

function eventId(key: string, index: number | 'end'): string {
  return `${key}-${index}`
}

/** The `Last-Event-ID` of a client that has seen this run end. With no run, it has seen nothing. */
export function endIdOf(key: string | undefined): string {
  return key ? eventId(key, 'end') : 'none'
}

export function idField(key: string, index: number | 'end'): string {
  return `id: ${eventId(key, index)}\n`
}
