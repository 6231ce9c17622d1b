import type { Progress, Request, RequestOptions } from '@modelcontextprotocol/client'
import type { MCPRequestMetaInput } from '@tanstack/ai'
import type * as z from 'zod'
import { unlessAborted } from '../../util/async.ts'
import { head } from '../../util/text.ts'
import type { Invocation } from '../source.ts'
import type { Session } from './client.ts'
import type { Connection } from './connection.ts'
import type { McpContext } from './context.ts'
import { AuthorizationRequired, McpError, toCallError } from './errors.ts'
import type { SessionKeeper } from './saved-session.ts'

/** After a first burst, one report in each gap is passed on. */
const PROGRESS = { burst: 100, gapMs: 100, messageChars: 1000 }

export interface CallSetup {
  connection: Connection
  keeper: SessionKeeper
  context: McpContext
  invocation: Invocation
  readOnly: boolean
}

export interface CallRequest<T> {
  /** What the `requestMeta` hook is told. Without it, the request gets no metadata. */
  described?: MCPRequestMetaInput
  build(session: Session): Request & Pick<RequestOptions, 'headers'>
  schema: z.ZodType<T>
}

/** The requests that make up one call. It has one deadline, and knows whether it may have run. */
export class Call {
  readonly #setup: CallSetup
  readonly #controller = new AbortController()
  readonly #onProgress: (progress: Progress) => void
  #deadline: number | null = null
  /** Requests that left, less those that certainly reached no handler. */
  #delivered = 0
  #session: Session | undefined

  constructor(setup: CallSetup) {
    this.#setup = setup
    this.#onProgress = throttle(setup.invocation.onProgress)
  }

  /** Aborts when the run is stopped or the call's time is up. */
  get signal(): AbortSignal {
    return this.#controller.signal
  }

  /** Rejects with a `CallError`, or with `AuthorizationRequired` if the call can wait for that. */
  async run<T>(work: () => Promise<T>): Promise<T> {
    const { connection, keeper, invocation } = this.#setup
    invocation.signal.throwIfAborted()
    // The SDK tells a legacy server the reason, so the run's own is not passed on.
    const stop = () => this.#controller.abort('The run was stopped.')
    invocation.signal.addEventListener('abort', stop)
    try {
      return await work()
    } catch (error) {
      if (error instanceof AuthorizationRequired && this.#delivered === 0) throw error
      // A call that comes with the user's input was sent once before, to ask for it.
      throw toCallError(error, this.#delivered > 0 || Boolean(invocation.input))
    } finally {
      clearTimeout(this.#deadline)
      invocation.signal.removeEventListener('abort', stop)
      if (this.#session) {
        await keeper.onUsed(this.#session, this.#delivered > 0)
        if (keeper.holds(this.#session)) connection.keep(this.#session)
      }
    }
  }

  /** Sends a request once the Worker has room for it. The call's time starts with its first. */
  async request<T>({ described, build, schema }: CallRequest<T>): Promise<T> {
    const { connection, keeper, context, invocation, readOnly } = this.#setup
    const { toolSeconds, toolIdleSeconds } = context.limits
    const { signal } = this
    const leaveQueue = await context.queue.enter(signal)
    const timeOut = () => this.#controller.abort(new McpError('timeout'))
    this.#deadline ??= setTimeout(timeOut, toolSeconds * 1000)
    try {
      // First, so that a call is not counted as sent while it waits for a token.
      const { credentials } = connection.target
      if (credentials) await unlessAborted(credentials.token(), signal)
      const _meta = described && (await unlessAborted(invocation.meta(described), signal))
      const buildInSession = (session: Session) => {
        this.#session = session
        if (!readOnly) keeper.checkWrite(invocation.stepId)
        const request = build(session)
        return { ...request, params: { ...request.params, _meta } }
      }
      return await connection.request(buildInSession, schema, {
        signal,
        timeout: toolIdleSeconds * 1000,
        resetTimeoutOnProgress: true,
        allowInputRequired: true,
        onprogress: this.#onProgress,
        onSend: () => {
          invocation.onSend()
          this.#delivered++
        },
        onRefused: () => this.#delivered--,
        onAccepted: leaveQueue,
        onRead: invocation.onRead,
      })
    } finally {
      leaveQueue()
    }
  }

  /** Sends a request about the last one, in the same session. It is never repeated. */
  followUp<T>(request: Request, schema: z.ZodType<T>, timeout: number, signal: AbortSignal) {
    const { connection, invocation } = this.#setup
    const options = { signal, timeout, onRead: invocation.onRead }
    return connection.send(this.#session!, request, schema, options)
  }

  /** Keeps the session from being deleted before this work is done. */
  waitUntil(work: Promise<unknown>): void {
    this.#setup.connection.waitUntil(work)
  }
}

/** Keeps a flood of progress from using up the run's output. */
function throttle(onProgress: Invocation['onProgress']): (progress: Progress) => void {
  const startedAt = Date.now()
  let passed = 0
  return ({ progress, total, message }) => {
    if (passed >= PROGRESS.burst + (Date.now() - startedAt) / PROGRESS.gapMs) return
    passed++
    onProgress({ progress, total, message: message && head(message, PROGRESS.messageChars) })
  }
}
