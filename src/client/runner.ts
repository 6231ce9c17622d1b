import type { ResumeEntry } from '@ag-ui/core'
import type { ContextEntry } from '../metadata/index.ts'
import type { Message, RunEvent } from '../protocol/events.ts'
import { createActivity, unlessAborted } from './activity.ts'
import { threadPath, type SendRequest } from './client.ts'
import { ChatError, toChatError } from './errors.ts'
import { randomId } from './ids.ts'
import { isBusy, receiveEvent } from './state.ts'
import { streamRun } from './stream.ts'
import { pairCalls, runPageTool, withoutToolMedia } from './tool-calls.ts'
import type { ChatState, PageTool } from './types.ts'

/** The service limits the steps of a run, but each round of page tools starts a new one. */
const MAX_PAGE_TOOL_ROUNDS = 20

export interface RunnerHost {
  persist: boolean
  request: SendRequest
  tools(): readonly PageTool[]
  /** Resolves once the page shows this chat. */
  whenShown(): Promise<unknown>
  onRunStarted(): void
  onThreadMissing(): void
  onToolResult(toolCallId: string): void
}

export interface Submission {
  runId: string
  context: ContextEntry[]
  /** The messages that stay, if not all do. */
  kept?: Message[]
  added: Message[]
  resume?: ResumeEntry[]
}

/** Starts, follows and stops the runs of one chat. */
export function createRunner(state: ChatState, host: RunnerHost) {
  const { persist, request } = host
  const activity = createActivity(state)
  /** The submission that the service has yet to take. */
  let unconfirmed: Submission | undefined
  /** Whether the stored thread may hold more than the page has seen. */
  let behind = false
  /** Whether the latest run ended by itself, with no error and nothing left to do. */
  let completed = false
  let connection: 'opening' | 'open' | undefined
  let stopping = false
  let closed = false

  async function stream(signal: AbortSignal, input?: object) {
    const onEvent = (event: RunEvent) => {
      receiveEvent(state, event)
      completed = event.type === 'RUN_FINISHED' && isComplete(event)
      if (event.type === 'TOOL_CALL_RESULT') host.onToolResult(event.toolCallId)
      if (event.type !== 'RUN_STARTED' || connection === 'open') return
      connection = 'open'
      if (input) {
        unconfirmed = undefined
        host.onRunStarted()
      }
      if (stopping) void stop()
    }
    const onConnection = (up: boolean) => (state.status = up ? 'running' : 'reconnecting')
    const threadId = persist ? state.threadId : undefined
    connection = 'opening'
    try {
      return await streamRun({ request, signal, threadId, input, onEvent, onConnection })
    } catch (thrown) {
      if (persist && !unconfirmed) behind = true
      throw thrown
    } finally {
      if (!signal.aborted) connection = undefined
    }
  }

  /** Shows the submission at once, and takes it back if the service does not accept it. */
  async function run(submission: Submission, signal: AbortSignal) {
    const { messages, interrupts, threadId } = state
    const { runId, context, kept = messages, added, resume } = submission
    state.messages = [...kept, ...added]
    state.interrupts = []
    unconfirmed = submission
    try {
      return await stream(signal, {
        threadId,
        runId,
        context,
        resume,
        messages: (persist ? added : state.messages).map(withoutToolMedia),
        tools: host
          .tools()
          .map(({ name, description, parameters }) => ({ name, description, parameters })),
      })
    } catch (thrown) {
      if (!signal.aborted && unconfirmed) Object.assign(state, { messages, interrupts })
      throw thrown
    }
  }

  async function runTurn(submission: Submission, signal: AbortSignal) {
    for (let round = 0; ; round++) {
      const last = await run(submission, signal)
      // After a reconnection the last event can be that of another tab's run.
      if (stopping || last.type !== 'RUN_FINISHED' || last.runId !== submission.runId) return
      const pending = last.outcome?.type === 'success' && last.outcome.pendingToolCallIds
      if (!pending || pending.length === 0) return
      if (round === MAX_PAGE_TOOL_ROUNDS) throw new ChatError('step_limit')
      // A page tool acts on what the page shows, which must be this chat's scope.
      await unlessAborted(host.whenShown(), signal)
      const calls = [...pairCalls(state.messages).latest.values()]
      const results = calls
        .filter((call) => pending.includes(call.id))
        .map((call) => runPageTool(call, host.tools(), signal))
      const added = await unlessAborted(Promise.all(results), signal)
      submission = { runId: randomId(), context: submission.context, added }
    }
  }

  /** `refused` is what the service did not take: this submission, or its page tools' results. */
  async function submit(submission: Submission) {
    stopping = false
    const error = await activity.start('running', (signal) => runTurn(submission, signal))
    const refused = error || closed ? unconfirmed : undefined
    if (refused) unconfirmed = undefined
    if (!error) void catchUp()
    return { error, refused }
  }

  /** Loads the stored thread, and stays with its live run. */
  async function follow() {
    while (isBusy(state.status)) await activity.ended()
    if (closed) return
    stopping = behind = false
    await activity.start('loading', (signal) =>
      stream(signal).catch((thrown: unknown) => {
        if (toChatError(thrown).code !== 'not_found') throw thrown
        behind = false
        host.onThreadMissing()
      }),
    )
  }

  /** Follows the thread if it could not be loaded, or events were missed. */
  const catchUp = () => (behind && !isBusy(state.status) ? follow() : undefined)

  async function stop() {
    if (!isBusy(state.status)) return
    // A run that the service has not confirmed is stopped when it does, unless the user insists.
    const insists = stopping && connection === 'opening'
    stopping = true
    if (!persist || !connection || insists) return abort()
    if (connection === 'open') {
      await request(`${threadPath(state.threadId)}/stop`, { method: 'POST' }).catch((thrown) => {
        abort()
        behind = true
        state.error = toChatError(thrown)
      })
    }
    await activity.ended()
  }

  function abort() {
    connection = unconfirmed = undefined
    activity.abort()
  }

  function close() {
    closed = true
    activity.abort()
  }

  return {
    submit,
    follow,
    catchUp,
    stop,
    close,
    ended: activity.ended,
    isClosed: () => closed,
    brokeOff: () => !completed,
  }
}

function isComplete({ outcome }: RunEvent & { type: 'RUN_FINISHED' }): boolean {
  return !outcome || (outcome.type === 'success' && !outcome.pendingToolCallIds?.length)
}
