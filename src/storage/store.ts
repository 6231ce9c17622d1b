import type { AssistantMessage } from '@ag-ui/core'
import type { Message, ToolResultEvent } from '../protocol/events.ts'
import { hasSentWrite } from '../protocol/retry.ts'
import { toResultMessage } from '../protocol/transcript.ts'
import type { SessionStore } from '../run/sessions.ts'
import { callsCutOff } from './closed-calls.ts'
import { Database } from './database.ts'
import { THREAD_FORMAT } from './format.ts'
import { MediaTable } from './media-table.ts'
import { MessageTable, timestamp } from './message-table.ts'
import { PauseTable } from './pause-table.ts'
import { splitIntoRows } from './rows.ts'
import { outcomeOf, type EndedRun, type RunState } from './run-state.ts'
import { titleOf } from './title.ts'

/** An ended run's events are kept if they fit one row. */
const MAX_LOG_CHARS = 500_000

const PAGE_BYTES = 4096
/** SQLite gives each table and index a page, even when it is empty. */
const EMPTY_BYTES = 11 * PAGE_BYTES

/** What the table `latest_run` holds: one text for each. */
type Aspect = 'state' | 'events' | 'sessions'

/** How a run changes the thread before it begins. */
export interface Intake {
  /** New user messages and results of page tools. For an edit, the last is the edited message. */
  added: Message[]
  /** Results for the calls of an open pause, which the request leaves unanswered. */
  closing: ToolResultEvent[]
  /** How many of the newest messages are replaced. `closing` counts among them. */
  replacedCount: number
  editedId?: string
  /** For a retry: the message that the request ends in. */
  retryFromSeq?: number
}

/** A run whose request has yet to be stored. */
export type NewRun = Omit<RunState, 'baseSeq'>

/** Whether the user approved a call, by its id. */
export type Decisions = Map<string, boolean>

/** All that one thread stores. */
export class ThreadStore {
  readonly messages: MessageTable
  readonly media: MediaTable
  readonly pauses: PauseTable
  readonly sessions: SessionStore = {
    load: () => JSON.parse(this.#get('sessions') || '[]'),
    save: (sessions) => this.#set('sessions', sessions.length > 0 ? JSON.stringify(sessions) : ''),
  }
  readonly #db: Database
  readonly #sql: SqlStorage

  constructor(storage: DurableObjectStorage) {
    this.#db = new Database(storage, THREAD_FORMAT)
    this.#sql = storage.sql
    this.media = new MediaTable(this.#db)
    this.messages = new MessageTable(this.#db, this.media)
    this.pauses = new PauseTable(this.#db)
  }

  /** What the thread counts towards `storedBytes`. */
  bytes(): number {
    return Math.max(PAGE_BYTES, this.#sql.databaseSize - EMPTY_BYTES)
  }

  /** `undefined` for a thread that does not exist. */
  latestRun(): RunState | undefined {
    const json = this.#get('state')
    return json ? JSON.parse(json) : undefined
  }

  hasRun(runId: string): boolean {
    return this.#db.query('SELECT 1 FROM runs WHERE id_json = ?', JSON.stringify(runId)).length > 0
  }

  saveRun(state: RunState): void {
    this.#set('state', JSON.stringify(state))
  }

  /** Stores a request's messages, hides those that they replace, and drops any open pause. */
  beginRun(run: NewRun, intake: Intake, decisions: Decisions): RunState {
    const { messages } = this
    const { added, closing, replacedCount, editedId, retryFromSeq } = intake
    const state = this.#db.atomically(() => {
      this.pauses.dropAll()
      this.#noteDecisions(decisions)
      if (closing.length > 0) messages.append(closing.map(toResultMessage))
      const replaced = replacedCount ? { ...messages.newest(replacedCount), editedId } : undefined
      const baseSeq = messages.append(added)
      const keptMore =
        retryFromSeq !== undefined && messages.countAfter(retryFromSeq) > replacedCount
      const begun = {
        ...run,
        baseSeq,
        replaced,
        needsSnapshot: run.needsSnapshot || keptMore,
        leadingResults: replaced ? 0 : closing.length,
      }
      this.#db.write('INSERT INTO runs VALUES (?)', JSON.stringify(run.runId))
      this.saveRun(begun)
      this.#set('events', '')
      return begun
    })
    if (state.replaced) messages.hide(state.replaced)
    return state
  }

  /**
   * Ends a run, and settles whether what it replaced stays gone.
   * @param lines The run's events as JSON, but for its last one. Absent if the run was cut off.
   */
  endRun(run: EndedRun, lines?: string[]): EndedRun {
    const { messages } = this
    const { replaced } = run
    const state = this.#db.atomically(() => {
      if (!lines) {
        this.pauses.dropAll()
        messages.append(callsCutOff(messages, run).map(({ result }) => toResultMessage(result)))
      }
      const restored = replaced && this.#shouldRestore(run)
      if (replaced)
        messages.drop(restored ? { first: replaced.last + 1, last: messages.lastSeq() } : replaced)
      if (!restored && outcomeOf(run)?.type === 'cancelled') this.#markStopped(run)
      const isEdit = replaced?.editedId !== undefined && !restored
      const ended = {
        ...run,
        restored,
        title: (isEdit && titleOf([messages.first()])) || run.title,
      }
      this.saveRun(ended)
      const chars = lines?.reduce((sum, line) => sum + line.length, 0) ?? Infinity
      if (lines && !restored && chars <= MAX_LOG_CHARS) this.#set('events', lines.join('\n'))
      return ended
    })
    if (state.restored) messages.hide()
    else messages.forgetHidden()
    return state
  }

  /** The latest run's events as JSON, but for its last one, if it has ended and they were kept. */
  keptEvents(): string[] | undefined {
    const text = this.#get('events')
    return text ? text.split('\n') : undefined
  }

  erase(): Promise<void> {
    // This tells those who are still reading the messages.
    this.messages.hide()
    return this.#db.erase()
  }

  #noteDecisions(decisions: Decisions): void {
    const seq = decisions.size > 0 && this.messages.lastSeqOf('assistant')
    if (!seq) return
    const answer = this.messages.get(seq) as AssistantMessage
    const decidedAt = timestamp()
    const toolCalls = answer.toolCalls?.map((call) => {
      if (!decisions.has(call.id)) return call
      const approval = { decision: decisions.get(call.id) ? 'approved' : 'declined', decidedAt }
      return { ...call, metadata: { ...call.metadata, approval } }
    })
    this.messages.put(seq, { ...answer, toolCalls })
  }

  /** Marks an answer that a Stop cut short. One with calls shows it in their results. */
  #markStopped({ baseSeq }: RunState): void {
    const seq = this.messages.lastSeqOf('assistant') ?? 0
    if (seq > baseSeq && !(this.messages.get(seq) as AssistantMessage).toolCalls)
      this.messages.annotate(seq, { stopped: true })
  }

  #shouldRestore(run: EndedRun): boolean {
    if (run.ending.type === 'RUN_ERROR')
      return !hasSentWrite(this.messages.newestFirst(run.baseSeq))
    const isRetry = run.replaced?.editedId === undefined
    const madeNothing = this.messages.lastSeq() === run.baseSeq
    return isRetry && madeNothing && outcomeOf(run)?.type === 'cancelled'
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
