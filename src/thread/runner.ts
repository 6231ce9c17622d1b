import type { Config } from '../config/config.ts'
import { reportError } from '../config/report.ts'
import { isLastEvent, type LastEvent } from '../protocol/events.ts'
import type { RunRequest } from '../run/request.ts'
import { admitRun, startRun, type Run, type RunHost } from '../run/run.ts'
import { ignore } from '../util/async.ts'
import { Refusal } from '../util/errors.ts'
import { objectOf } from './bindings.ts'
import { EventLog } from './event-log.ts'
import { nothingToRun, readIntake, titleOf } from './intake.ts'
import { Recorder } from './recorder.ts'
import type { RunState, ThreadStore } from './store.ts'

/** Keeps an object with no client awake during a run, and wakes it after a restart. */
const HEARTBEAT_MS = 30_000
const DAY_MS = 86_400_000

const INTERRUPTED: LastEvent = {
  type: 'RUN_ERROR',
  code: 'run_interrupted',
  message: 'The service restarted during this run. What it had stored is kept.',
}

/** The life of one thread: its runs, one at a time, its retention and its erasure. */
export class ThreadRunner {
  live: { run: Run; log: EventLog } | undefined
  readonly #ctx: DurableObjectState
  readonly #config: Config
  readonly #store: ThreadStore
  #turn: Promise<unknown> = Promise.resolve()
  #listing: Promise<void> | undefined

  constructor(ctx: DurableObjectState, config: Config, store: ThreadStore) {
    this.#ctx = ctx
    this.#config = config
    this.#store = store
    // A new object has no live run, so one that is stored as live was cut off.
    const state = store.latestRun()
    if (state && !state.ending) {
      store.endRun(state, INTERRUPTED)
      this.#list(state)
    }
  }

  /** Starts the run, unless the thread has had one of this id. */
  start(request: RunRequest, owner: string): Promise<void> {
    return this.#inTurn(async () => {
      const store = this.#store
      if (store.hasRun(request.runId)) return
      if (this.live)
        throw new Refusal(
          409,
          'thread_busy',
          'Another run of this thread is live. Wait for it, or stop it.',
        )

      const previous = store.latestRun()
      const { added, retryAfterSeq } = readIntake(request, store.messages, pendingCallIds(previous))
      const host: RunHost = {
        config: this.#config,
        pauses: store.pauses,
        waitUntil: (work) => this.#ctx.waitUntil(work),
      }
      const admitted = await admitRun(request, host)
      if (!previous && added.length === 0) throw nothingToRun()

      // No await from here on: these writes are committed together, before anything is sent.
      store.pauses.dropUntil(Number.MAX_SAFE_INTEGER)
      if (retryAfterSeq) store.messages.dropAfter(retryAfterSeq)
      let baseSeq = store.messages.lastSeq()
      for (const message of added) store.messages.put(++baseSeq, message)
      const { threadId, runId } = request
      const runSeq = (previous?.runSeq ?? 0) + 1
      const title = previous?.title || titleOf(added)
      const state = { owner, threadId, runId, runSeq, baseSeq, title, activeAt: Date.now() }
      store.beginRun(state)

      const log = new EventLog(runSeq)
      const recorder = new Recorder(store.messages)
      const run = startRun(admitted, host, store.messages.newestFirst(), (event) => {
        try {
          recorder.record(event)
        } finally {
          log.append(event)
          if (isLastEvent(event)) this.#end(state, event, log)
        }
      })
      this.live = { run, log }
      this.#ctx.waitUntil(run.done)
      this.#setAlarm()
      this.#list(state)
    })
  }

  stop(): Promise<void> {
    return this.#inTurn(() => this.#stopLive())
  }

  erase(): Promise<void> {
    return this.#inTurn(() => this.#eraseAll())
  }

  onAlarm(): Promise<void> {
    return this.#inTurn(async () => {
      const isExpired = !this.live && (this.#expiresAt() ?? Infinity) <= Date.now()
      if (isExpired) await this.#eraseAll()
      else this.#setAlarm()
    })
  }

  #end(state: RunState, ending: LastEvent, log: EventLog): void {
    this.live = undefined
    this.#store.endRun(state, ending, log.events)
    this.#setAlarm()
  }

  async #stopLive(): Promise<void> {
    this.live?.run.stop()
    await this.live?.run.done
  }

  async #eraseAll(): Promise<void> {
    await this.#stopLive()
    await this.#listing
    const state = this.#store.latestRun()
    if (!state) return
    // The list first: if that fails, the thread is still there to be deleted again.
    await objectOf(this.#config, 'THREAD_LISTS', state.owner).remove(state.threadId)
    await this.#store.erase()
  }

  #list({ owner, threadId, runId, title, activeAt }: RunState): void {
    const touch = async () =>
      objectOf(this.#config, 'THREAD_LISTS', owner).touch(threadId, title, activeAt)
    const touched = touch()
      .catch(touch)
      .catch((error: unknown) => reportError(error, this.#config, { threadId, runId }))
    this.#listing = Promise.all([this.#listing, touched]).then(ignore)
  }

  #expiresAt(): number | undefined {
    const { retentionDays } = this.#config.limits()
    const state = retentionDays ? this.#store.latestRun() : undefined
    return state && retentionDays && Math.ceil(state.activeAt + retentionDays * DAY_MS)
  }

  #setAlarm(): void {
    const time = this.live ? Date.now() + HEARTBEAT_MS : this.#expiresAt()
    const { storage } = this.#ctx
    void (time ? storage.setAlarm(time) : storage.deleteAlarm())
  }

  /** Starting, stopping and erasing each await something, and must not overlap. */
  #inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.#turn.then(work)
    this.#turn = done.catch(ignore)
    return done
  }
}

function pendingCallIds(state: RunState | undefined): string[] {
  const outcome = state?.ending?.type === 'RUN_FINISHED' ? state.ending.outcome : undefined
  return (outcome?.type === 'success' && outcome.pendingToolCallIds) || []
}
