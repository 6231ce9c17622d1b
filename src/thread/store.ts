import type { LastEvent, RunEvent } from '../protocol/events.ts'
import { Database } from './format.ts'
import { MessageTable } from './message-table.ts'
import { PauseTable } from './pause-table.ts'

/** An ended run's events are kept if they fit one row. */
const MAX_LOG_CHARS = 500_000

/** A thread's latest run. */
export interface RunState {
  /** A digest, as an owner is partly made of pinned metadata. */
  owner: string
  threadId: string
  runId: string
  /** Counts the thread's runs. */
  runSeq: number
  /** The last message that the run did not make. */
  baseSeq: number
  /** A title for the list of threads, in case it has none yet. */
  title: string
  activeAt: number
  /** Absent while the run is live. */
  ending?: LastEvent
}

/** All that one thread stores. */
export class ThreadStore {
  readonly messages: MessageTable
  readonly pauses: PauseTable
  readonly #db: Database

  constructor(storage: DurableObjectStorage) {
    this.#db = new Database(storage, 'thread')
    this.messages = new MessageTable(this.#db)
    this.pauses = new PauseTable(this.#db)
  }

  /** `undefined` for a thread that does not exist. */
  latestRun(): RunState | undefined {
    return this.#db.storage.kv.get<RunState>('run')
  }

  hasRun(runId: string): boolean {
    return this.#db.query('SELECT 1 FROM runs WHERE id = ?', runId).length > 0
  }

  beginRun(state: RunState): void {
    this.#db.write('INSERT INTO runs VALUES (?)', state.runId)
    this.#db.storage.kv.put('run', state)
  }

  endRun(state: RunState, ending: LastEvent, events?: RunEvent[]): void {
    const { kv } = this.#db.storage
    kv.put('run', { ...state, ending, activeAt: Date.now() })
    const json = events && fitted(events)
    if (json) kv.put('events', { runSeq: state.runSeq, json })
    else kv.delete('events')
  }

  eventsOf({ runSeq }: RunState): RunEvent[] | undefined {
    const kept = this.#db.storage.kv.get<{ runSeq: number; json: string }>('events')
    return kept?.runSeq === runSeq ? JSON.parse(kept.json) : undefined
  }

  erase(): Promise<void> {
    return this.#db.erase()
  }
}

function fitted(events: RunEvent[]): string | undefined {
  let json = ''
  for (const event of events) {
    json += `,${JSON.stringify(event)}`
    if (json.length > MAX_LOG_CHARS) return undefined
  }
  return `[${json.slice(1)}]`
}
