import type { LastEvent } from '../protocol/events.ts'
import { Database } from './format.ts'
import type { Intake } from './intake.ts'
import { MessageTable } from './message-table.ts'
import { PauseTable } from './pause-table.ts'
import { splitIntoRows } from './rows.ts'

/** An ended run's events are kept if they fit one row. */
const MAX_LOG_CHARS = 500_000

/** A thread's latest run. */
export interface RunState {
  /** A digest, as an owner is partly made of pinned metadata. */
  owner: string
  threadId: string
  runId: string
  /** Begins the ids of the run's events. Random, as an erased thread's id may be used again. */
  key: string
  /** The last message that the run did not make. */
  baseSeq: number
  /** A title for the list of threads, in case it has none yet. */
  title: string
  activeAt: number
  /** Absent while the run is live. */
  ending?: LastEvent
}

type Aspect = 'state' | 'events'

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
    const json = this.#get('state')
    return json ? JSON.parse(json) : undefined
  }

  hasRun(runId: string): boolean {
    return this.#db.query('SELECT 1 FROM runs WHERE id_json = ?', JSON.stringify(runId)).length > 0
  }

  /** Takes in a request's messages, and cancels any pause that is still open. */
  beginRun(run: Omit<RunState, 'baseSeq'>, { added, retryAfterSeq }: Intake): RunState {
    const keptSeq = retryAfterSeq ?? this.messages.lastSeq()
    const state = { ...run, baseSeq: keptSeq + added.length }
    this.#db.atomically(() => {
      this.pauses.dropUntil(Number.MAX_SAFE_INTEGER)
      if (retryAfterSeq) this.messages.dropAfter(retryAfterSeq)
      added.forEach((message, index) => this.messages.put(keptSeq + 1 + index, message))
      this.#db.write('INSERT INTO runs VALUES (?)', JSON.stringify(run.runId))
      this.#set('state', JSON.stringify(state))
      this.#set('events', '')
    })
    return state
  }

  /** @param lines The run's events as JSON, up to its last one. */
  endRun(state: RunState, lines: string[] = []): void {
    const chars = lines.reduce((sum, line) => sum + line.length, 0)
    this.#db.atomically(() => {
      this.#set('state', JSON.stringify(state))
      if (chars <= MAX_LOG_CHARS) this.#set('events', lines.join('\n'))
    })
  }

  /** All the events of the latest run as JSON, if it has ended and they were kept. */
  keptEvents(): string[] | undefined {
    const lines = this.#get('events')
    return lines ? [...lines.split('\n'), JSON.stringify(this.latestRun()?.ending)] : undefined
  }

  erase(): Promise<void> {
    // This tells those who are still reading the messages.
    this.messages.dropAfter(0)
    return this.#db.erase()
  }

  #get(aspect: Aspect): string {
    const sql = 'SELECT json FROM latest_run WHERE aspect = ? ORDER BY part'
    return this.#db.query<{ json: string }>(sql, aspect).reduce((all, row) => all + row.json, '')
  }

  #set(aspect: Aspect, text: string): void {
    const parts = splitIntoRows(text)
    for (const [part, json] of parts.entries())
      this.#db.write('REPLACE INTO latest_run VALUES (?, ?, ?)', aspect, part, json)
    this.#db.write('DELETE FROM latest_run WHERE aspect = ? AND part >= ?', aspect, parts.length)
  }
}
