import { unlessAborted, within } from './async.ts'
import { continueTurn, type ContinuationHost } from './continuation.ts'
import { toChatError, type ChatError } from './errors.ts'
import { threadPath, type SendRequest } from './http.ts'
import { randomId } from './ids.ts'
import type { Store } from './reducer.ts'
import { ownRuns, userRun, type OwnRun } from './runs.ts'
import { isAnswering, isBusy, type Submission } from './state.ts'
import { streamRun } from './stream.ts'
import { afterBrokenRun, plan, type Plan } from './submission.ts'
import { withoutClientData } from './tool-calls.ts'
import type { Turn } from './turn.ts'

/** How long Stop waits for the service before the page stops listening to it. */
const STOP_WAIT_MS = 3000
/** The `Last-Event-ID` of a page that takes its thread for new, and of one that has lost track. */
const NO_ENDING = 'none'
const UNKNOWN_ENDING = 'unknown'

/** What a runner needs from the client. */
export interface RunnerHost extends ContinuationHost {
  request: SendRequest
  /** The service has accepted a run, or may have, so other tabs should look. */
  onThreadChanged(): void
  onThreadMissing(): void
}

/** A turn or a load that is under way. A chat has at most one. */
interface Task {
  controller: AbortController
  /** Resolves to the error that ended it, if any. */
  done: Promise<ChatError | undefined>
  /** The latest submission, and a promise that resolves when the service accepts it. */
  posted?: { plan: Plan; accepted: Promise<void> }
}

/** Talks to the service for one chat: it starts, follows and stops runs. */
export function createRunner(store: Store, host: RunnerHost) {
  const { dispatch } = store
  const { request } = host
  let task: Task | undefined

  /** Replaces the task, then goes on with its turn for as long as the page has to. */
  function start(first: (own: Task) => Promise<void>): Task['done'] {
    cancel()
    const own = (task = { controller: new AbortController() } as Task)
    const { signal } = own.controller
    async function work() {
      await first(own)
      for (;;) {
        const next = await continueTurn(store, host, signal)
        if (!next) return
        await post(own, next.submission, next.run)
      }
    }
    return (own.done = unlessAborted(work(), signal)
      .then(() => undefined, toChatError)
      .then((error) => {
        if (task !== own) return undefined
        finish(error)
        return error
      }))
  }

  function finish(error?: ChatError) {
    const { persist, phase, ending } = store.state
    const posted = task?.posted
    task = undefined
    // No thread records how the run broke off, so the page does.
    if (!persist && posted && phase.name === 'running' && ending?.event.type !== 'RUN_FINISHED') {
      const messages = afterBrokenRun(store.state, posted.plan, !!(error ?? ending))
      dispatch({ type: 'event', event: { type: 'MESSAGES_SNAPSHOT', messages } })
    }
    dispatch({ type: 'settle', error })
    if (persist && phase.name === 'sending' && !error?.status) host.onThreadChanged()
  }

  /** Stops listening. A stored run goes on in the service, and any other ends with its connection. */
  function cancel() {
    task?.controller.abort()
    if (task) finish()
  }

  function stream({ controller: { signal } }: Task, input?: object, onStart?: () => void) {
    const { persist, threadId, ending, messages } = store.state
    return streamRun({
      request,
      signal,
      input,
      threadId: persist ? threadId : undefined,
      after: ending?.eventId ?? (input && (messages.length > 0 ? UNKNOWN_ENDING : NO_ENDING)),
      onConnection: (isUp) => dispatch({ type: 'connection', isUp }),
      onEvent(event, eventId) {
        dispatch({ type: 'event', event, eventId })
        if (event.type === 'RUN_STARTED') onStart?.()
      },
    })
  }

  async function post(own: Task, given: Submission, run: OwnRun, onAccepted?: () => void) {
    own.controller.signal.throwIfAborted()
    const { threadId, persist, runId: previousRunId } = store.state
    const submission = { ...given, runId: given.runId ?? randomId() }
    const { runId } = submission
    const planned = plan(store.state, submission)
    let accept: () => void
    own.posted = { plan: planned, accepted: new Promise((resolve) => (accept = resolve)) }
    ownRuns.set(runId, { ...run, mayContinue: true })
    dispatch({ type: 'submit', submission, preview: planned.preview })

    const input = {
      threadId,
      runId,
      context: run.turn.context,
      resume: submission.kind === 'answers' ? submission.resume : undefined,
      appCall: submission.kind === 'app' ? submission.call : undefined,
      messages: (persist ? planned.input : planned.preview).map(withoutClientData),
      tools: host
        .tools()
        .map(({ name, description, parameters }) => ({ name, description, parameters })),
    }
    await stream(own, input, () => {
      if (previousRunId !== runId) ownRuns.delete(previousRunId)
      accept()
      onAccepted?.()
      if (persist) host.onThreadChanged()
    })
  }

  /** Resolves when the turn ends or pauses, to whether the service accepted the submission. */
  async function submit(submission: Submission, turn: Turn) {
    const wasLoading = !!task
    let accepted = false
    const error = await start((own) =>
      post(own, submission, userRun(turn), () => (accepted = true)),
    )
    // A conflict shows that the thread has moved on without this page.
    const isBehind = wasLoading || error?.status === 409 || error?.status === 422
    if (error?.status && isBehind) void refresh({ quiet: true })
    return { accepted, error }
  }

  /**
   * Fetches what the page has missed of the stored thread, and stays with its live run. That is one
   * empty reply if nothing was missed. The status is `loading` only if the page knows of a gap.
   */
  async function refresh({ quiet = false } = {}) {
    while (task && isBusy(store.state.phase.name)) await task.done
    const { persist, hasThread, ending } = store.state
    if (!persist || !host.isActive()) return
    await start(async (own) => {
      if (hasThread && !ending && !quiet) dispatch({ type: 'load' })
      await stream(own).catch((thrown: unknown) => {
        if (toChatError(thrown).code !== 'not_found') throw thrown
        if (task === own) host.onThreadMissing()
      })
    })
  }

  async function stop() {
    const { phase, runId, persist, ending, threadId } = store.state
    const stopped = task
    if (!stopped || !isBusy(phase.name)) return
    const run = ownRuns.get(phase.name === 'sending' ? phase.submission.runId : runId)
    if (run) run.mayContinue = false
    const isLive = phase.name === 'sending' || (isAnswering(phase.name) && !ending)
    if (!persist || !isLive) return cancel()

    // A stop that overtook its run would find nothing to stop.
    if (phase.name === 'sending')
      await within(STOP_WAIT_MS, Promise.race([stopped.posted?.accepted, stopped.done]))
    if (task !== stopped) return
    const reply = request(`${threadPath(threadId)}/stop`, { method: 'POST' })
    const failure = reply.then(() => undefined, toChatError)
    if (store.state.phase.name === 'running') await within(STOP_WAIT_MS, stopped.done)
    if (task !== stopped) return

    cancel()
    const error = await failure
    if (task || store.state.threadId !== threadId) return
    if (error && error.code !== 'not_found') dispatch({ type: 'set', changes: { error } })
    else void refresh({ quiet: true })
  }

  return { submit, refresh, stop, cancel }
}
