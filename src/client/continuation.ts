import { toolCallsOf } from '../protocol/transcript.ts'
import { unlessAborted } from './async.ts'
import { ChatError } from './errors.ts'
import { isStored, type Store } from './reducer.ts'
import { ownRuns, type OwnRun } from './runs.ts'
import { outcomeOf, submissionOf, type ChatState, type Submission } from './state.ts'
import { isInDoubt, pairCalls, runPageTool } from './tool-calls.ts'
import type { PageTool } from './types.ts'

/** The service limits the steps of a run, but each round of page tools starts a new run. */
const MAX_PAGE_TOOL_ROUNDS = 20
/** A run that is itself the cause of the restarts must not be repeated for ever. */
const MAX_RESTARTS = 2

/** What it takes to go on with a turn. */
export interface ContinuationHost {
  tools(): readonly PageTool[]
  /** Whether the client is connected, and its token is that of this chat's owner. */
  isActive(): boolean
  isShown(): boolean
  /** Resolves when the page next shows this chat. */
  whenShown(): Promise<void>
}

/** The run that the page must start by itself after one of its own has ended, if any. */
export async function continueTurn(
  store: Store,
  host: ContinuationHost,
  signal: AbortSignal,
): Promise<{ submission: Submission; run: OwnRun } | undefined> {
  const { state } = store
  const run = ownRuns.get(state.runId)
  if (signal.aborted || !run?.mayContinue) return undefined
  if (canResumeAfterRestart(state) && run.restarts < MAX_RESTARTS) {
    run.mayContinue = false
    return { submission: retryOf(state), run: { ...run, restarts: run.restarts + 1 } }
  }

  const outcome = outcomeOf(state)
  const pending = (outcome?.type === 'success' && outcome.pendingToolCallIds) || []
  if (pending.length === 0) return undefined
  store.dispatch({ type: 'connection', isUp: true })
  // A page tool acts on what the page shows, which must be this chat's scope.
  while (!host.isShown()) await unlessAborted(host.whenShown(), signal)
  // Another client of the page may have taken the calls meanwhile.
  if (signal.aborted || !run.mayContinue) return undefined
  run.mayContinue = false
  if (run.pageToolRounds === MAX_PAGE_TOOL_ROUNDS) throw new ChatError('step_limit')
  const calls = [...pairCalls(state.messages).latest.values()]
  const results = await Promise.all(
    calls
      .filter(({ id }) => pending.includes(id))
      .map((call) => runPageTool(call, host.tools(), signal)),
  )
  const pageToolRounds = run.pageToolRounds + 1
  return { submission: { kind: 'results', results }, run: { ...run, pageToolRounds } }
}

/** A retry of the latest turn. One that broke off goes on from its last tool result. */
export function retryOf(state: ChatState): Submission & { kind: 'retry' } {
  const outcome = outcomeOf(state)
  const isComplete = outcome?.type === 'success' && !outcome.pendingToolCallIds?.length
  const from = state.messages.findLast(({ role }) => role === 'user' || role === 'tool')
  return { kind: 'retry', keptResultId: !isComplete && from?.role === 'tool' ? from.id : undefined }
}

/** If a write of the turn may have run, the user decides what happens next. */
function canResumeAfterRestart({ ending, phase, messages }: ChatState): boolean {
  if (ending?.event.type !== 'RUN_ERROR' || ending.event.code !== 'run_interrupted') return false
  const submission = submissionOf(phase)
  // The restart undid this edit, so a retry would answer the old message.
  if (submission?.kind === 'edit' && !isStored(submission, messages)) return false
  const turn = messages.slice(messages.findLastIndex(({ role }) => role === 'user'))
  const { results } = pairCalls(turn)
  const calls = turn.flatMap(toolCallsOf)
  // The model had no part in a view's call, so it has nothing to go on with.
  if (submission?.kind === 'app' || calls.at(-1)?.metadata?.fromApp) return false
  return !calls.some((call) => isInDoubt(call, results.get(call)))
}
