import type { ResumeEntry } from '@ag-ui/core'
import { isApproval } from '../protocol/open-calls.ts'
import { retryOf } from './continuation.ts'
import { isSameDraft, joinDrafts, withoutMessage } from './draft.ts'
import { ChatError } from './errors.ts'
import { threadPath } from './http.ts'
import { randomId } from './ids.ts'
import { reduce, type Store } from './reducer.ts'
import { createRunner, type RunnerHost } from './runner.ts'
import { ownRuns } from './runs.ts'
import { isAnswering, isBusy, isTyped } from './state.ts'
import type { ChatState, Submission, TypedSubmission } from './state.ts'
import { closeCalls, plan } from './submission.ts'
import { createResultLog } from './tool-results.ts'
import type { Turn } from './turn.ts'
import type { Draft, Rating, ToolCallInfo } from './types.ts'

/** What a chat needs from the client. */
export interface ChatHost extends RunnerHost {
  readTurn(): Turn | ChatError
  onChange(before: ChatState): void
  onToolResult(call: ToolCallInfo): void
}

/** The current chat of one scope and one owner. */
export type Chat = ReturnType<typeof createChat>

/** Holds a chat's state, and turns what the user does into submissions. */
export function createChat(state: ChatState, host: ChatHost) {
  const results = createResultLog()
  const store: Store = {
    get state() {
      return state
    },
    dispatch(action) {
      const before = state
      state = reduce(before, action)
      if (results.observe(before, action)) reportResults()
      if (state !== before) host.onChange(before)
    },
  }
  const { dispatch } = store
  const runner = createRunner(store, host)
  const set = (changes: Partial<Pick<ChatState, 'draft' | 'error' | 'unsent'>>) =>
    dispatch({ type: 'set', changes })

  function reportResults() {
    if (host.isShown()) for (const call of results.takeNew(state)) host.onToolResult(call)
  }

  /**
   * Sends a message, or an edit of the one with `editedId`. If the service does not get it, it
   * returns to the draft. Resolves to it if that was because the chat was suspended.
   */
  async function send(draft: Draft, turn: Turn | ChatError, editedId?: string) {
    if (isAnswering(state.phase.name)) throw new ChatError('thread_busy')
    const { unsent } = state
    const kind = editedId ? 'edit' : 'message'
    // The same ids let the service see that a message whose reply was lost is not a new one.
    const isRepeat =
      isTyped(unsent) &&
      unsent.kind === kind &&
      unsent.id === (editedId ?? unsent.id) &&
      isSameDraft(unsent.draft, draft)
    const submission: TypedSubmission = isRepeat
      ? { ...unsent, draft, runId: unsent.runId ?? randomId() }
      : { kind, id: editedId ?? randomId(), draft, runId: randomId() }
    const isFromDraft = isRepeat || state.draft.text === draft.text
    const rest = withoutMessage(state.draft, isFromDraft ? draft : { ...draft, text: '' })

    try {
      if (turn instanceof ChatError) throw turn
      // Throws for an edit that would remove a write.
      plan(state, submission)
    } catch (error) {
      set({ draft: joinDrafts(draft, rest), unsent: submission, error: error as ChatError })
      throw error
    }
    set({ draft: rest })
    const { accepted, error } = await runner.submit(submission, turn)
    if (accepted) return undefined
    if (error) throw error
    return ownRuns.get(submission.runId)?.mayContinue ? submission : undefined
  }

  /** A turn keeps the metadata that it began with, if that was in this page. */
  async function submit(submission: Submission, isNewTurn = false) {
    const turn = (!isNewTurn && ownRuns.get(state.runId)?.turn) || host.readTurn()
    if (turn instanceof ChatError) return set({ error: turn })
    const { error } = await runner.submit(submission, turn)
    if (error?.code === 'unknown_interrupt' || error?.code === 'interrupt_expired') dropPause(error)
  }

  /** The service no longer has the pause. Unless it expired, it may have been approved. */
  function dropPause({ code }: ChatError) {
    const { ending, persist, messages, phase } = state
    if (!ending || phase.name !== 'paused') return
    const maybeAnswered = ending.maybeAnswered || code === 'unknown_interrupt'
    // What became of an answered call is in the stored thread, which is being loaded.
    const closed =
      persist && maybeAnswered
        ? messages
        : closeCalls({ ...state, ending: { ...ending, maybeAnswered } })
    dispatch({ type: 'pauseGone', messages: closed })
  }

  async function respond(interruptId: string, payload?: unknown) {
    const { phase } = state
    const interrupt =
      phase.name === 'paused' && phase.interrupts.find(({ id }) => id === interruptId)
    if (!interrupt) return
    // Without this payload, a form's server would hear that it was dismissed, not declined.
    const decline = isApproval(interrupt) ? undefined : { action: 'decline' }
    const answer: ResumeEntry =
      payload == null
        ? { interruptId, status: 'cancelled', payload: decline }
        : { interruptId, status: 'resolved', payload }
    if (phase.interrupts.length > 1) return dispatch({ type: 'answer', answer })
    const resume = [...phase.answers, answer]
    const { unsent } = state
    const isRepeat = unsent?.kind === 'answers' && isSameJson(unsent.resume, resume)
    await submit(isRepeat ? unsent : { kind: 'answers', resume })
  }

  /** Repeats a failed request, loads what was missed, or else asks the model again. */
  async function retry() {
    const { phase, unsent, hasThread, ending, messages } = state
    if (isBusy(phase.name)) return
    const repeated = unsent && !isTyped(unsent) ? unsent : undefined
    if (!repeated && hasThread && !ending?.eventId) return runner.refresh()
    if (!messages.some(({ role }) => role === 'user')) return
    const submission = repeated ?? retryOf(state)
    const isWholeTurn = plan(state, submission).preview.at(-1)?.role === 'user'
    await submit(submission, isWholeTurn)
  }

  async function rate(messageId: string, rating: Rating, comment?: string) {
    if (!state.persist) throw new ChatError('not_found', 'Only a stored chat can be rated.')
    const json = { messageId, rating, comment: comment?.trim() || undefined }
    await host.request(`${threadPath(state.threadId)}/feedback`, { json })
    const feedback = rating ? { rating, comment: json.comment } : undefined
    dispatch({ type: 'annotate', messageId, metadata: { feedback } })
  }

  /** Puts a message that was never sent ahead of the draft. */
  const keep = (message: Draft) => set({ draft: joinDrafts(message, state.draft) })

  /** Shows another thread, or a new one. */
  function open(threadId: string, hasThread: boolean) {
    runner.cancel()
    dispatch({ type: 'open', threadId, hasThread, chatKey: randomId() })
  }

  /** Stops all work until the chat is next refreshed. A run that is not stored is left to finish. */
  function suspend() {
    if (state.persist || state.phase.name === 'sending') runner.cancel()
  }

  /** Moves what the user has typed to the end of another chat's draft. */
  function handOver(heir: { store: Store }) {
    suspend()
    const { draft, unsent } = state
    const theirs = heir.store.state
    const changes = {
      draft: joinDrafts(theirs.draft, draft),
      unsent: unsent?.kind === 'message' ? unsent : theirs.unsent,
    }
    set({ draft: { text: '', images: [] }, unsent: undefined, error: undefined })
    heir.store.dispatch({ type: 'set', changes })
  }

  return {
    ...runner,
    store,
    set,
    send,
    keep,
    respond,
    retry,
    rate,
    open,
    suspend,
    handOver,
    reportResults,
  }
}

const isSameJson = (one: unknown, other: unknown) => JSON.stringify(one) === JSON.stringify(other)
