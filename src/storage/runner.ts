import type { Config } from '../config/config.ts'
import type { User } from '../config/options.ts'
import type { AppReply } from '../protocol/apps.ts'
import type { Interrupt, LastEvent } from '../protocol/events.ts'
import { isApproval, wasSent } from '../protocol/open-calls.ts'
import { answerApp } from '../run/app-requests.ts'
import { Hooks } from '../run/hooks.ts'
import { reporter } from '../run/report.ts'
import { runCancelled, type AdmittedRun, type RunHost } from '../run/run.ts'
import { endSessions } from '../run/sessions.ts'
import { warmTools } from '../run/warm.ts'
import { Standby } from '../tools/sources.ts'
import { ignore, within } from '../util/async.ts'
import { Refusal } from '../util/errors.ts'
import type { MemoryLease } from '../util/memory.ts'
import { admit, screen } from './admission.ts'
import { bindToView, borrowSessions } from './apps.ts'
import { callsCutOff, callsInPause, reportClosed } from './closed-calls.ts'
import { noSuchThread, type Caller, type Envelope, type RunCommand } from './commands.ts'
import { connectionStoreOf } from './connection-store.ts'
import type { EventLog } from './event-log.ts'
import { giveHeadStart } from './head-start.ts'
import { bringsNothing } from './intake.ts'
import { alarmTime, expiryOf } from './lifetime.ts'
import { Listing, storageFull } from './listing.ts'
import { openMeter, SETTLE_MS, type Meter } from './meter.ts'
import type { Subject } from './objects.ts'
import { recordRun, STORAGE_FAILED, type RecordedRun } from './recorded-run.ts'
import { openInterrupts, type EndedRun, type RunState } from './run-state.ts'
import type { Decisions, Intake, NewRun, ThreadStore } from './store.ts'
import { titleOf } from './title.ts'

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

type ThreadHost = RunHost & { memory: MemoryLease; meter?: Meter }

interface Start {
  memory: MemoryLease
  /** Aborted by a Stop. */
  signal: AbortSignal
  needsSnapshot: boolean
}

/** The life of one thread: its runs, one at a time, its retention and its erasure. */
export class ThreadRunner {
  live: LiveRun | undefined
  readonly #ctx: DurableObjectState
  readonly #config: Config
  readonly #store: ThreadStore
  readonly #listing: Listing
  readonly #standby = new Standby((work) => this.#ctx.waitUntil(work))
  /** Aborts the starts that are under way. */
  #starts = new AbortController()
  /** Counts erasures, so that a request which came before one does not bring the thread back. */
  #erasures = 0
  #queue: Promise<unknown> = Promise.resolve()

  constructor(ctx: DurableObjectState, config: Config, store: ThreadStore) {
    this.#ctx = ctx
    this.#config = config
    this.#store = store
    this.#listing = new Listing(config, (error, ids) => this.reporterFor(ids)(error))
  }

  /** `undefined` for a thread that does not exist. A run that a restart cut off is ended here. */
  latestRun(): RunState | undefined {
    const state = this.#store.latestRun()
    if (!state || state.ending || this.live) return state
    this.#listing.update(state, this.#store.bytes())
    const closed = callsCutOff(this.#store.messages, state)
    const ended = this.#end(state, INTERRUPTED)
    // If that could not be stored, it is done again, and would be reported twice.
    if (ended.ending === INTERRUPTED) {
      const hooks = this.hooksFor(state)
      reportClosed(hooks, closed)
      hooks.onRunEnd(INTERRUPTED)
    }
    return ended
  }

  /**
   * Starts the run, unless the thread has had one of this id.
   * @param memory Has paid for the request. A run that starts holds a share of it.
   */
  async start(command: RunCommand, memory: MemoryLease): Promise<void> {
    const { signal } = this.#starts
    const erasures = this.#erasures
    const { request, isChanged } = this.#config.options.beforeRun
      ? await screen(command.request, this.#store, this.#host(memory))
      : { request: command.request, isChanged: false }
    if (erasures !== this.#erasures) throw noSuchThread()

    const isUnchecked = await this.#exclusively(async () => {
      if (!this.#store.hasRun(request.runId))
        return this.#begin({ ...command, request }, { memory, signal, needsSnapshot: isChanged })
      if (bringsNothing(request, this.#store, this.latestRun())) return false
      const message =
        'This runId was used for another request. Send a new message under a new runId.'
      throw new Refusal(409, 'run_id_used', message)
    })
    if (isUnchecked) await this.#refuseIfOwnerIsFull()
  }

  /** Makes a view's call beside any run, as the view may be in use while the model still writes. */
  async answerApp(
    { request, call, owner }: Envelope & { do: 'appCall' },
    memory: MemoryLease,
  ): Promise<AppReply> {
    const { messages } = this.#store
    const erasures = this.#erasures
    const isFree = () => !this.live && erasures === this.#erasures
    const sessions = borrowSessions(this.#store.sessions, isFree)
    const connections = connectionStoreOf(this.#config, request, owner)
    const askedSeq = messages.lastSeqOf('user')
    const turnId = askedSeq ? messages.get(askedSeq).id : ''
    const bound = await bindToView(call, request.metadata, messages)
    try {
      return await answerApp(
        request,
        { ...bound, turnId },
        { ...this.#host(memory), sessions, connections },
      )
    } finally {
      // A session that it opened must be ended in time.
      const state = isFree() && sessions.load().length > 0 && this.latestRun()
      if (state) this.#setAlarm(state)
    }
  }

  /** Does what the next run would otherwise wait for. It stores nothing. */
  async warm({ request, owner, network }: Envelope & { do: 'warm' }, memory: MemoryLease) {
    const connections = connectionStoreOf(this.#config, request, owner)
    await Promise.all([
      warmTools(request, { ...this.#host(memory), connections }),
      // Wakes the accounts that hold the budgets. It is for the run to say that one is spent.
      openMeter(this.#config, { user: request.user, network }, ignore).catch(ignore),
    ])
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
    this.#erasures++
    this.#standby.endSessions()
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

  /** Version 1 had no accounts, so its threads are registered when their owner comes back. */
  noteVisit(state: RunState, subject: Subject | undefined): void {
    const isVersion1 = state.resumes === undefined
    if (isVersion1 && subject) this.#ctx.waitUntil(this.#listing.visit(state, subject))
  }

  /** @param user By default, as much of them as was stored with the run. */
  hooksFor(run: Pick<RunState, 'threadId' | 'runId' | 'userId'>, user?: User): Hooks {
    const host = {
      config: this.#config,
      waitUntil: (work: Promise<unknown>) => this.#ctx.waitUntil(work),
    }
    return new Hooks(host, { ...run, user: user ?? (run.userId ? { id: run.userId } : undefined) })
  }

  /** Returns a function that hands an error to the operator's `onError`. */
  reporterFor({ threadId, runId }: Pick<RunState, 'threadId' | 'runId'>): (error: unknown) => void {
    return reporter(this.#config, this.#ctx, { threadId, runId })
  }

  /** Resolves to whether this made a new thread without asking if its owner has room. */
  async #begin(command: RunCommand, { memory, signal, needsSnapshot }: Start): Promise<boolean> {
    if (this.live) {
      const message = 'Another run of this thread is live. Wait for it, or stop it.'
      throw new Refusal(409, 'thread_busy', message)
    }
    const store = this.#store
    const { owner, subject } = command
    const { threadId, runId, user } = command.request
    const { onToolCall, onRunEnd } = this.#config.options
    const ids = { owner, threadId, runId }
    const previous = this.latestRun()
    const connections = connectionStoreOf(this.#config, command.request, owner)
    const host = { ...this.#host(memory), connections }
    const report = this.reporterFor(ids)
    const gate = { store, listing: this.#listing, previous, host, memory, signal, report }
    const { intake, admitted, meter, footprint, askedForRoom } = await admit(command, gate)

    const resumes = Boolean(admitted?.resumed.length)
    const answered = resumes ? openInterrupts(previous) : []
    const run = {
      ...ids,
      key: crypto.randomUUID().slice(0, 8),
      previousKey: previous?.key,
      title: previous?.title || titleOf(intake.added),
      activeAt: Date.now(),
      resumes,
      sentCallIds: callIdsOf(answered.filter(wasSent)),
      needsSnapshot,
      userId: onToolCall || onRunEnd ? user?.id : undefined,
      ownerBytes: previous?.ownerBytes,
    }
    const abandoned = resumes ? [] : callsInPause(store.messages, previous)
    const decisions = decisionsOf(answered, admitted)
    const state = await this.#launch(admitted, { ...host, meter }, { run, intake, decisions })
    memory.shrinkTo(footprint)
    const hooks = this.hooksFor(state, user)
    reportClosed(hooks, abandoned)
    if (!admitted) hooks.onRunEnd(runCancelled(state))
    this.#listing.update(state, store.bytes(), { owner, subject })
    return !previous && !askedForRoom
  }

  /** Stores a request and makes its run live, in one step: a stored run that is not live counts as cut off. */
  async #launch(
    admitted: AdmittedRun | undefined,
    host: ThreadHost,
    { run, intake, decisions }: { run: NewRun; intake: Intake; decisions: Decisions },
  ): Promise<RunState> {
    const [store, report] = [this.#store, this.reporterFor(run)]
    const ahead = admitted && (await giveHeadStart(admitted, host, { run, intake, store, report }))
    let state: RunState
    try {
      state = store.beginRun(run, intake, decisions)
    } catch (error) {
      ahead?.abandon(error)
      throw error
    }
    const leading = intake.closing.slice(0, state.leadingResults)
    this.#follow(
      ahead?.release() ?? recordRun(admitted, host, { state, store, leading, report }),
      host,
    )
    return state
  }

  #host(memory: MemoryLease): ThreadHost {
    const { pauses, sessions } = this.#store
    const waitUntil = (work: Promise<unknown>) => this.#ctx.waitUntil(work)
    return { config: this.#config, pauses, sessions, standby: this.#standby, memory, waitUntil }
  }

  /** Apart from `#launch`, so that the run's closures do not keep the request's messages alive. */
  #follow({ state, log, ending, stop }: RecordedRun, { memory, meter }: ThreadHost): void {
    const store = this.#store
    const done = ending.then(async (last) => {
      this.#listing.updateIfResized(state, store.bytes())
      await within(SETTLE_MS, Promise.all([this.#listing.settled, meter?.settled]), ignore)
      log.close(this.#end(state, last, last === STORAGE_FAILED ? undefined : log.lines))
      memory.release()
    })
    this.live = { log, memory: memory.share(), stop, done }
    this.#ctx.waitUntil(done)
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
      if (ended.title !== state.title) this.#listing.retitle(ended, state.title)
      return ended
    } catch (error) {
      this.reporterFor(state)(error)
      return { ...run, ending: STORAGE_FAILED }
    }
  }

  async #eraseAll(caller?: Caller): Promise<void> {
    const state = this.#store.latestRun()
    if (!state) return
    // The list first: if that fails, the thread is still there to be deleted again.
    await this.#listing.remove(state)
    reportClosed(this.hooksFor(state, caller?.user), callsInPause(this.#store.messages, state))
    this.#ctx.waitUntil(endSessions(this.#store.sessions, this.#config, caller ?? {}))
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
