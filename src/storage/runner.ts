import type { Config } from '../config/config.ts'
import type { Interrupt, LastEvent, RunEvent } from '../protocol/events.ts'
import { isApproval, wasSent } from '../protocol/open-calls.ts'
import { reportError } from '../run/report.ts'
import { nothingToRun } from '../run/resume.ts'
import { admitRun, type AdmittedRun, type RunHost } from '../run/run.ts'
import { endSessions } from '../run/sessions.ts'
import { ignore, unlessAborted, within } from '../util/async.ts'
import { Refusal } from '../util/errors.ts'
import type { MemoryLease } from '../util/memory.ts'
import type { Caller, RunCommand } from './commands.ts'
import { EventLog } from './event-log.ts'
import { runFootprint, sizeOfMessages } from './footprint.ts'
import { checkJoin, readIntake, titleOf, type Intake } from './intake.ts'
import { alarmTime, expiryOf } from './lifetime.ts'
import { Listing, storageFull } from './listing.ts'
import { recordRun, STORAGE_FAILED } from './recorded-run.ts'
import { openInterrupts, type EndedRun, type RunState } from './run-state.ts'
import type { Decisions, ThreadStore } from './store.ts'

/** How long a run's last event waits for the thread to be in its owner's list. */
const LISTING_WAIT_MS = 3000

const INTERRUPTED: LastEvent = {
  type: 'RUN_ERROR',
  code: 'run_interrupted',
  message: 'The service restarted during this run. What it had stored is kept.',
}

/** A run that has not ended. */
export interface LiveRun {
  log: EventLog
  /** Pays for the log too, so each reader of the log holds a share of it. */
  memory: MemoryLease
  stop(): void
  done: Promise<void>
}

/** The life of one thread: its runs, one at a time, its retention and its erasure. */
export class ThreadRunner {
  live: LiveRun | undefined
  readonly #ctx: DurableObjectState
  readonly #config: Config
  readonly #store: ThreadStore
  readonly #listing: Listing
  /** Aborts the starts that are under way. */
  #starts = new AbortController()
  #queue: Promise<unknown> = Promise.resolve()

  constructor(ctx: DurableObjectState, config: Config, store: ThreadStore) {
    this.#ctx = ctx
    this.#config = config
    this.#store = store
    this.#listing = new Listing(config, (error, ids) => this.report(error, ids))
  }

  /** `undefined` for a thread that does not exist. A run that a restart cut off is ended here. */
  latestRun(): RunState | undefined {
    const state = this.#store.latestRun()
    if (!state || state.ending || this.live) return state
    this.#listing.update(state, this.#store.bytes())
    return this.#end(state, INTERRUPTED)
  }

  /**
   * Starts the run, unless the thread has had one of this id.
   * @param memory Has paid for the request. A run that starts holds a share of it.
   */
  async start(command: RunCommand, memory: MemoryLease): Promise<void> {
    const { request } = command
    const { signal } = this.#starts
    const isUnchecked = await this.#exclusively(async () => {
      if (!this.#store.hasRun(request.runId)) return this.#begin(command, memory, signal)
      checkJoin(request, this.#store, this.latestRun())
      return false
    })
    if (isUnchecked) await this.#refuseIfOwnerIsFull()
  }

  /** Resolves, once no run is live, to whether the thread exists. */
  stop(): Promise<boolean> {
    this.#starts.abort()
    this.#starts = new AbortController()
    return this.#exclusively(async () => {
      this.live?.stop()
      await this.live?.done
      return Boolean(this.latestRun())
    })
  }

  /** Resolves to whether there was a thread to erase. */
  async erase(caller?: Caller): Promise<boolean> {
    const [found] = await Promise.all([
      this.stop(),
      this.#exclusively(() => this.#eraseAll(caller)),
    ])
    return found
  }

  /** Erases the thread if it has expired. Otherwise ends its idle sessions, and sets its alarm. */
  checkLifetime(): Promise<void> {
    return this.#exclusively(async () => {
      const state = this.latestRun()
      if (!state) return
      if (expiryOf(state, this.#config) <= Date.now()) return this.#eraseAll()
      if (state.ending)
        this.#ctx.waitUntil(endSessions(this.#store.sessions, this.#config, { idleOnly: true }))
      this.#setAlarm(state)
    })
  }

  /** Tells the list when the thread was last active. The list knows only when its run began. */
  async refreshListing(state: RunState): Promise<void> {
    const activeAt = state.ending ? state.activeAt : Date.now()
    this.#listing.update({ ...state, activeAt }, this.#store.bytes())
    await this.#listing.settled
  }

  report(error: unknown, { threadId, runId }: Pick<RunState, 'threadId' | 'runId'>): void {
    this.#ctx.waitUntil(reportError(error, this.#config, { threadId, runId }))
  }

  /** Resolves to whether this made a new thread without asking if its owner has room. */
  async #begin(command: RunCommand, memory: MemoryLease, signal: AbortSignal) {
    if (this.live) {
      const message = 'Another run of this thread is live. Wait for it, or stop it.'
      throw new Refusal(409, 'thread_busy', message)
    }
    const { request, owner } = command
    const store = this.#store
    const previous = this.latestRun()
    const intake = readIntake(command, store, previous)
    const ids = { owner, threadId: request.threadId, runId: request.runId }
    // The run reads its history from storage. An edit removes the pause, so it answers none.
    const slim = {
      ...request,
      messages: [],
      resume: intake.editedId === undefined ? request.resume : [],
    }

    // Whatever can refuse the run comes before `admitRun`, which uses up the pause.
    const added = sizeOfMessages(intake.added)
    const history = {
      text: added.text + store.messages.recentBytes(),
      media: added.media + store.media.userChars(),
    }
    const footprint = runFootprint(slim, history, this.#config.limits())
    memory.growTo(footprint)
    const askedForRoom =
      intake.added.length > 0 &&
      (await this.#listing.checkRoom(ids, added.text + added.media, previous?.ownerBytes))

    const host = this.#host(memory)
    // The operator's per-user functions may be slow, and a Stop does not wait for them.
    const admitted = await unlessAborted(admitRun(slim, host), signal).catch((error: unknown) => {
      if (!signal.aborted) throw error
      return undefined
    })
    const resumes = Boolean(admitted?.resumed.length)
    const wasStoppedAnswering = !admitted && previous && request.resume.length > 0
    if (!resumes && !wasStoppedAnswering && intake.added.length === 0 && !intake.retryFromSeq)
      throw nothingToRun()

    const answered = resumes ? openInterrupts(previous) : []
    const change: Intake = resumes ? { added: intake.added, closing: [], replacedCount: 0 } : intake
    const run = {
      ...ids,
      key: crypto.randomUUID().slice(0, 8),
      previousKey: previous?.key,
      title: previous?.title || titleOf(intake.added),
      activeAt: Date.now(),
      resumes,
      sentCallIds: callIdsOf(answered.filter(wasSent)),
      ownerBytes: previous?.ownerBytes,
    }
    const state = store.beginRun(run, change, decisionsOf(answered, admitted))
    memory.shrinkTo(footprint)
    this.#launch(state, admitted, host, memory, change.closing.slice(0, state.leadingResults))
    return !previous && !askedForRoom
  }

  #host(memory: MemoryLease): RunHost {
    const { pauses, sessions } = this.#store
    const waitUntil = (work: Promise<unknown>) => this.#ctx.waitUntil(work)
    return { config: this.#config, pauses, sessions, memory, waitUntil }
  }

  /** Apart from `#begin`, so that the run's closures do not keep the request's messages alive. */
  #launch(
    state: RunState,
    admitted: AdmittedRun | undefined,
    host: RunHost,
    memory: MemoryLease,
    leading: RunEvent[],
  ): void {
    const store = this.#store
    const log = new EventLog(state.key)
    const report = (error: unknown) => this.report(error, state)
    const { ending, stop } = recordRun(admitted, host, { state, store, log, leading, report })
    const done = ending.then(async (last) => {
      this.#listing.updateIfResized(state, store.bytes())
      await within(LISTING_WAIT_MS, this.#listing.settled, ignore)
      log.close(this.#end(state, last, last === STORAGE_FAILED ? undefined : log.lines))
      memory.release()
    })
    this.live = { log, memory: memory.share(), stop, done }
    this.#ctx.waitUntil(done)
    this.#listing.update(state, store.bytes())
    this.#setAlarm(state)
  }

  /**
   * A new thread cannot know whether its owner is full until the list replies. The model is asked
   * meanwhile, and the list is waited for only until the model's first output.
   */
  async #refuseIfOwnerIsFull(): Promise<void> {
    const log = this.live?.log
    if (!log) return
    const hasOutput = () => log.lines.length > 1
    if (!hasOutput()) await Promise.race([this.#listing.settled, log.nextChange()])
    const { storedBytes } = this.#config.limits()
    if (hasOutput() || (this.#listing.ownerBytes ?? 0) <= storedBytes) return
    await this.erase()
    throw storageFull(storedBytes)
  }

  #end(state: RunState, ending: LastEvent, lines?: string[]): EndedRun {
    this.live = undefined
    const ownerBytes = this.#listing.ownerBytes ?? state.ownerBytes
    const run = { ...state, ending, ownerBytes, activeAt: Date.now() }
    try {
      const ended = this.#store.endRun(run, lines)
      this.#setAlarm(ended)
      return ended
    } catch (error) {
      this.report(error, state)
      return { ...run, ending: STORAGE_FAILED }
    }
  }

  async #eraseAll(caller?: Caller): Promise<void> {
    const state = this.#store.latestRun()
    if (!state) return
    // The list first: if that fails, the thread is still there to be deleted again.
    await this.#listing.remove(state)
    const which = { user: caller?.user, userToken: caller?.userToken }
    this.#ctx.waitUntil(endSessions(this.#store.sessions, this.#config, which))
    await this.#store.erase()
  }

  #setAlarm(state: RunState): void {
    const time = alarmTime(state, this.#store.sessions, this.#config)
    void (time < Infinity ? this.#ctx.storage.setAlarm(time) : this.#ctx.storage.deleteAlarm())
  }

  /** Starting, stopping and erasing each await something, and must not overlap. */
  #exclusively<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#queue.then(work)
    this.#queue = done.then(ignore, ignore)
    return done
  }
}

function callIdsOf(interrupts: Interrupt[]): string[] {
  return interrupts.flatMap(({ toolCallId }) => toolCallId ?? [])
}

/** What the user said to each approval among the answered interrupts. */
function decisionsOf(answered: Interrupt[], admitted: AdmittedRun | undefined): Decisions {
  const asked = new Set(callIdsOf(answered.filter(isApproval)))
  const decided = admitted?.resumed.filter(({ call }) => asked.has(call.id)) ?? []
  return new Map(decided.map(({ call, approved }) => [call.id, approved === true]))
}
