import type { Config } from '../config/config.ts'
import { reportError } from '../run/report.ts'
import type { LastEvent } from '../protocol/events.ts'
import type { RunRequest } from '../run/request.ts'
import { nothingToRun } from '../run/resume.ts'
import { admitRun, type RunHost } from '../run/run.ts'
import { ignore, unlessAborted, within } from '../util/async.ts'
import { Refusal } from '../util/errors.ts'
import { objectOf } from './bindings.ts'
import { EventLog } from './event-log.ts'
import { readIntake, titleOf } from './intake.ts'
import { expiryOf, setAlarm } from './lifetime.ts'
import { recordRun, STORAGE_FAILED } from './recorded-run.ts'
import type { RunState, ThreadStore } from './store.ts'

/** How long a run's last event waits for the thread to be in its owner's list. */
const LISTING_WAIT_MS = 3000

const INTERRUPTED: LastEvent = {
  type: 'RUN_ERROR',
  code: 'run_interrupted',
  message: 'The service restarted during this run. What it had stored is kept.',
}

/** The life of one thread: its runs, one at a time, its retention and its erasure. */
export class ThreadRunner {
  readonly #ctx: DurableObjectState
  readonly #config: Config
  readonly #store: ThreadStore
  #live: { log: EventLog; stop(): void; done: Promise<void> } | undefined
  /** Aborts the starts that are under way. */
  #starts = new AbortController()
  #turn: Promise<unknown> = Promise.resolve()
  #listing: Promise<unknown> = Promise.resolve()

  constructor(ctx: DurableObjectState, config: Config, store: ThreadStore) {
    this.#ctx = ctx
    this.#config = config
    this.#store = store
  }

  get liveLog(): EventLog | undefined {
    return this.#live?.log
  }

  /** `undefined` for a thread that does not exist. A run that was cut off is ended here. */
  latestRun(): RunState | undefined {
    const state = this.#store.latestRun()
    if (!state || state.ending || this.#live) return state
    this.#list(state)
    return this.#end(state, INTERRUPTED)
  }

  /** Starts the run, unless the thread has had one of this id. */
  start(request: RunRequest, owner: string): Promise<void> {
    const { signal } = this.#starts
    return this.#inTurn(async () => {
      if (!this.#store.hasRun(request.runId)) await this.#begin(request, owner, signal)
    })
  }

  /** Resolves, once no run is live, to whether the thread exists. */
  stop(): Promise<boolean> {
    this.#starts.abort()
    this.#starts = new AbortController()
    return this.#inTurn(async () => {
      this.#live?.stop()
      await this.#live?.done
      return Boolean(this.latestRun())
    })
  }

  /** Resolves to whether there was a thread to erase. */
  async erase(): Promise<boolean> {
    const [found] = await Promise.all([this.stop(), this.#inTurn(() => this.#eraseAll())])
    return found
  }

  /** Erases the thread if it has expired, and otherwise sets its alarm. */
  checkLifetime(): Promise<void> {
    return this.#inTurn(async () => {
      const state = this.latestRun()
      if (!state) return
      const isExpired = state.ending && (expiryOf(state, this.#config) ?? Infinity) <= Date.now()
      if (isExpired) await this.#eraseAll()
      else setAlarm(this.#ctx.storage, state, this.#config)
    })
  }

  report(error: unknown, { threadId, runId }: RunState): void {
    this.#ctx.waitUntil(reportError(error, this.#config, { threadId, runId }))
  }

  async #begin(request: RunRequest, owner: string, signal: AbortSignal): Promise<void> {
    if (this.#live) {
      const message = 'Another run of this thread is live. Wait for it, or stop it.'
      throw new Refusal(409, 'thread_busy', message)
    }
    const { messages, pauses } = this.#store
    const previous = this.latestRun()
    const intake = readIntake(request, messages, pendingCallIds(previous))
    const host: RunHost = {
      config: this.#config,
      pauses,
      waitUntil: (work) => this.#ctx.waitUntil(work),
    }
    // The run reads its history from storage, so it need not hold a second copy.
    const admitting = admitRun({ ...request, messages: [] }, host)
    // The operator's per-user functions may be slow, and a Stop does not wait for them.
    const admitted = await unlessAborted(admitting, signal).catch((error: unknown) => {
      if (!signal.aborted) throw error
      return undefined
    })
    const answers = admitted ? admitted.resumed.length > 0 : previous && request.resume.length > 0
    if (answers) intake.retryAfterSeq = undefined
    else if (intake.added.length === 0 && !intake.retryAfterSeq) throw nothingToRun()

    const { threadId, runId } = request
    const key = crypto.randomUUID().slice(0, 8)
    const title = previous?.title || titleOf(intake.added)
    const begun = { owner, threadId, runId, key, title, activeAt: Date.now() }
    const state = this.#store.beginRun(begun, intake)

    const log = new EventLog(key)
    const report = (error: unknown) => this.report(error, state)
    const { ending, stop } = recordRun(admitted, host, { state, messages, log, report })
    const done = ending.then(async (last) => {
      await within(LISTING_WAIT_MS, this.#listing, ignore)
      log.append(this.#end(state, last, log).ending)
    })
    this.#live = { log, stop, done }
    this.#ctx.waitUntil(done)
    this.#list(state)
    setAlarm(this.#ctx.storage, state, this.#config)
  }

  #end(state: RunState, ending: LastEvent, log?: EventLog): RunState & { ending: LastEvent } {
    this.#live = undefined
    const ended = { ...state, ending, activeAt: Date.now() }
    try {
      this.#store.endRun(ended, log?.lines)
      setAlarm(this.#ctx.storage, ended, this.#config)
      return ended
    } catch (error) {
      this.report(error, state)
      return { ...ended, ending: STORAGE_FAILED }
    }
  }

  async #eraseAll(): Promise<void> {
    const state = this.#store.latestRun()
    if (!state) return
    await this.#listing
    // The list first: if that fails, the thread is still there to be deleted again.
    await objectOf(this.#config, 'THREAD_LISTS', state.owner).remove(state.threadId)
    await this.#store.erase()
  }

  #list(state: RunState): void {
    const { owner, threadId, title, activeAt } = state
    const touch = async () =>
      objectOf(this.#config, 'THREAD_LISTS', owner).touch(threadId, title, activeAt)
    const touched = touch()
      .catch(touch)
      .catch((error: unknown) => this.report(error, state))
    this.#listing = this.#listing.then(() => touched)
  }

  /** Starting, stopping and erasing each await something, and must not overlap. */
  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#turn.then(work)
    this.#turn = done.catch(ignore)
    return done
  }
}

function pendingCallIds(state: RunState | undefined): string[] {
  const outcome = state?.ending?.type === 'RUN_FINISHED' ? state.ending.outcome : undefined
  return (outcome?.type === 'success' && outcome.pendingToolCallIds) || []
}
