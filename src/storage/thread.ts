import { DurableObject } from 'cloudflare:workers'
import { configFor, type Config } from '../config/config.ts'
import type { Feedback } from '../config/hooks.ts'
import type { AppOptions, User } from '../config/options.ts'
import { invalidSetting } from '../config/parse.ts'
import { problemResponse } from '../run/report.ts'
import { ignore } from '../util/async.ts'
import { Refusal } from '../util/errors.ts'
import { MemoryLease } from '../util/memory.ts'
import { sseResponse, streamResponse } from '../util/stream.ts'
import { noSuchThread, type Envelope, type ReadOptions } from './commands.ts'
import { JSON_LINES } from './export.ts'
import { storeFeedback } from './feedback.ts'
import { HEAP_BYTES_A_CHAR } from './footprint.ts'
import {
  mediaResponse,
  withInlineMedia,
  withoutScope,
  withRefs,
  type Presenter,
} from './media-replies.ts'
import { MEDIA_CHUNK_CHARS } from './media-table.ts'
import type { Subject } from './objects.ts'
import { joinSmall } from './pieces.ts'
import { positionOf, replay } from './replay.ts'
import type { RunState } from './run-state.ts'
import { ThreadRunner } from './runner.ts'
import { ThreadStore } from './store.ts'

/** About the most that a reader holds of a thread at once: one row, or the kept events. */
const READER_CHARS = 600_000
/** Stop and Delete free memory, so a body of their size is never refused. */
const FREE_BODY_BYTES = 16 * 1024

const NO_OPTIONS: AppOptions = {}

/**
 * The Durable Object of one stored thread. This class is for an app with no options.
 * Otherwise export the `Thread` that `createApp(options)` returns.
 */
export class Thread extends DurableObject<object> {
  readonly #config: Config
  readonly #store = new ThreadStore(this.ctx.storage)
  readonly #runner: ThreadRunner
  #lifetimeChecked: Promise<void> | undefined

  constructor(ctx: DurableObjectState, env: object, options: AppOptions = NO_OPTIONS) {
    super(ctx, env)
    this.#config = configFor(options, env)
    this.#runner = new ThreadRunner(ctx, this.#config, this.#store)
  }

  override async fetch(request: Request): Promise<Response> {
    let memory: MemoryLease | undefined
    try {
      memory = new MemoryLease(this.#config.limits())
      const bytes = Number(request.headers.get('Content-Length'))
      if (bytes > FREE_BODY_BYTES) memory.growTo(bytes * HEAP_BYTES_A_CHAR)
      return await this.#handle(await request.json<Envelope>(), memory)
    } catch (error) {
      return problemResponse(error, this.#config, this.ctx)
    } finally {
      memory?.release()
    }
  }

  override alarm(): Promise<void> {
    return this.#runner.checkLifetime()
  }

  async #handle(command: Envelope, memory: MemoryLease): Promise<Response> {
    const runner = this.#runner
    // Otherwise a `requestMeta` hook would apply on /agent, and silently not here. Options that
    // merely differ are no mistake: after a deploy, old objects run beside the new Worker.
    if (command.optionNames && this.#config.options === NO_OPTIONS) {
      throw invalidSetting(
        'THREADS',
        'is bound to a Thread class without the options of the app; export the one that createApp() returns',
      )
    }
    // `retentionDays` may have been set, or shortened, since the thread's alarm was.
    if (this.#config.limits().retentionDays)
      await (this.#lifetimeChecked ??= runner.checkLifetime().catch(ignore))

    switch (command.do) {
      case 'run': {
        await runner.start(command, memory)
        const state = this.#existingRun()
        return this.#events(state, command.request.runId === state.runId, command)
      }
      case 'events':
        return this.#events(this.#existingRun(command.subject), false, command)
      case 'read':
        return this.#read(this.#existingRun(command.subject), command)
      case 'export':
        return this.#export(this.#existingRun(), command.fields, command)
      case 'feedback':
        return this.#feedback(command.feedback, command.user)
      case 'appCall':
        this.#existingRun()
        return Response.json(await runner.answerApp(command, memory))
      case 'warm':
        await runner.warm(command, memory)
        return emptyResponse(true)
      case 'media':
        return this.#media(command.mediaId)
      case 'stop':
        return emptyResponse(await runner.stop())
      case 'delete':
        return emptyResponse(await runner.erase(command.caller))
      case 'checkExpiry':
        await runner.checkLifetime()
        await runner.refreshListing(this.#existingRun())
        return emptyResponse(true)
    }
  }

  #existingRun(visitor?: Subject): RunState {
    const state = this.#runner.latestRun()
    if (!state) throw noSuchThread()
    this.#runner.noteVisit(state, visitor)
    return state
  }

  #events(state: RunState, isOwnRun: boolean, options: ReadOptions): Response {
    const { live } = this.#runner
    const position = positionOf(state, isOwnRun, options.lastEventId)
    const frames = replay(state, live?.log, position, {
      store: this.#store,
      present: this.#presenter(state, options),
      report: this.#runner.reporterFor(state),
    })
    // A run's own client is never refused, as `busy` promises that nothing was changed.
    const own = live && isOwnRun ? [] : [this.#readerLease(READER_CHARS)]
    return sseResponse(frames, { leases: live ? [...own, live.memory.share()] : own })
  }

  #read(state: RunState, options: ReadOptions): Response {
    const body = this.#json({ id: state.threadId }, this.#presenter(state, options))
    const leases = [this.#readerLease(READER_CHARS)]
    return streamResponse(body, { 'Content-Type': 'application/json' }, { leases })
  }

  #export(state: RunState, fields: object, options: ReadOptions): Response {
    const line = this.#json(fields, withoutScope(this.#presenter(state, options)), '\n')
    // Each message is parsed, so the largest must fit.
    const leases = [this.#readerLease(READER_CHARS + this.#store.messages.largestBytes())]
    return streamResponse(line, { 'Content-Type': JSON_LINES }, { leases })
  }

  /** An object of these fields and the thread's `messages`. */
  #json(fields: object, present: Presenter, end = ''): AsyncGenerator<string> {
    const { messages } = this.#store
    const batches = messages.jsonBatches(messages.lastSeq(), present)
    function* pieces() {
      yield `${JSON.stringify(fields).slice(0, -1)},"messages":[`
      for (const batch of batches) yield* batch
      yield `]}${end}`
    }
    return (async function* () {
      yield* joinSmall(pieces())
    })()
  }

  #feedback(feedback: Feedback, user: User | undefined): Response {
    const state = this.#existingRun()
    const { threadId } = state
    const runId = storeFeedback(this.#store.messages, state, feedback)
    const hooks = this.#runner.hooksFor({ threadId, runId }, user)
    hooks.notify(this.#config.options.onFeedback, () => feedback)
    return emptyResponse(true)
  }

  #media(mediaId: string): Response {
    this.#existingRun()
    const source = this.#store.media.find(mediaId)
    if (!source) throw new Refusal(404, 'not_found', 'No such media.')
    const memory = this.#readerLease(Math.min(source.chars, MEDIA_CHUNK_CHARS))
    return mediaResponse(this.#store.media, source, memory)
  }

  #presenter({ threadId }: RunState, { mediaRefs }: ReadOptions): Presenter {
    return mediaRefs ? withRefs(threadId) : withInlineMedia(this.#store.media)
  }

  #readerLease(chars: number): MemoryLease {
    const lease = new MemoryLease(this.#config.limits())
    lease.growTo(Math.min(chars, this.#store.bytes()) * HEAP_BYTES_A_CHAR)
    return lease
  }
}

function emptyResponse(found: boolean): Response {
  if (found) return new Response(null, { status: 204 })
  throw noSuchThread()
}
