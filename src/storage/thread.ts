import { DurableObject } from 'cloudflare:workers'
import { configFor, type Config } from '../config/config.ts'
import type { AppOptions } from '../config/options.ts'
import { invalidSetting } from '../config/parse.ts'
import { problemResponse } from '../run/report.ts'
import type { RunRequest } from '../run/request.ts'
import { ignore } from '../util/async.ts'
import { Refusal } from '../util/errors.ts'
import { sseResponse, streamResponse } from '../util/stream.ts'
import { objectOf } from './bindings.ts'
import { replay } from './replay.ts'
import { ThreadRunner } from './runner.ts'
import { ThreadStore } from './store.ts'

export type ThreadCommand =
  | { do: 'run'; request: RunRequest; lastEventId: string | undefined }
  | { do: 'events'; lastEventId: string | undefined }
  | { do: 'read' }
  | { do: 'stop' }
  | { do: 'delete' }

type Envelope = ThreadCommand & { owner: string; optionNames: string }

/** Sends a command to an owner's thread. Over `fetch`, since replies stream and have no size limit. */
export function askThread(
  config: Config,
  owner: string,
  threadId: string,
  command: ThreadCommand,
): Promise<Response> {
  const envelope: Envelope = { ...command, owner, optionNames: optionNames(config.options) }
  const thread = objectOf(config, 'THREADS', owner, threadId)
  return thread.fetch('https://thread/', { method: 'POST', body: JSON.stringify(envelope) })
}

/** One stored thread. This class goes with `createApp()`; an app with options returns its own. */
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
    try {
      return await this.#obey(await request.json<Envelope>())
    } catch (error) {
      return problemResponse(error, this.#config, this.ctx)
    }
  }

  override alarm(): Promise<void> {
    return this.#runner.checkLifetime()
  }

  async #obey(command: Envelope): Promise<Response> {
    // Otherwise a `requestMeta` hook would apply on /agent, and silently not here.
    if (command.optionNames !== optionNames(this.#config.options)) {
      throw invalidSetting(
        'THREADS',
        'is bound to a Thread class without the options of the app; export the one that createApp() returns',
      )
    }
    // `retentionDays` may have been set, or shortened, since the thread's alarm was.
    if (this.#config.limits().retentionDays)
      await (this.#lifetimeChecked ??= this.#runner.checkLifetime().catch(ignore))
    if (command.do === 'run') await this.#runner.start(command.request, command.owner)
    if (command.do === 'stop' || command.do === 'delete') {
      const found = await (command.do === 'stop' ? this.#runner.stop() : this.#runner.erase())
      if (!found) throw noSuchThread()
      return new Response(null, { status: 204 })
    }
    const state = this.#runner.latestRun()
    if (!state) throw noSuchThread()

    if (command.do === 'read') return this.#read(state.threadId)

    const { lastEventId } = command
    const joins = command.do === 'run' && command.request.runId === state.runId
    const position = lastEventId ? { after: lastEventId } : joins ? 'start' : 'snapshot'
    const report = (error: unknown) => this.#runner.report(error, state)
    return sseResponse(replay(this.#store, state, this.#runner.liveLog, position, report))
  }

  #read(threadId: string): Response {
    const { messages } = this.#store
    async function* body() {
      yield `{"id":${JSON.stringify(threadId)},"messages":[`
      yield* messages.jsonItems(messages.lastSeq())
      yield ']}'
    }
    return streamResponse('application/json', body())
  }
}

function noSuchThread(): Refusal {
  return new Refusal(404, 'not_found', 'No such thread.')
}

const NO_OPTIONS: AppOptions = {}

function optionNames(options: AppOptions): string {
  return Object.keys(options).toSorted().join()
}
