import type { ResumeEntry } from '@ag-ui/core'
import { isLastEvent, type Message, type RunEvent } from '../protocol/events.ts'
import { hasSentWrite } from '../protocol/retry.ts'
import { applyEvent } from '../protocol/transcript.ts'
import { annotate, answerLength, isCutShort, lastQuestion, markStopped } from './messages.ts'
import { joinDrafts, textOf, withoutMessage } from './draft.ts'
import { ChatError } from './errors.ts'
import { emptyChat, interruptsOf, isAnswering, isBusy, isTyped, submissionOf } from './state.ts'
import type { ChatState, Phase, Submission, TypedSubmission } from './state.ts'

/** Everything that can happen to a chat. */
export type Action =
  /** The user or the page's code changed something that no other field depends on. */
  | { type: 'set'; changes: Partial<Pick<ChatState, 'draft' | 'error' | 'unsent'>> }
  /** Another thread takes this one's place. The draft stays. */
  | { type: 'open'; threadId: string; hasThread: boolean; chatKey: string }
  | { type: 'load' }
  /** The service has no such thread. */
  | { type: 'missing'; threadId: string }
  | { type: 'answer'; answer: ResumeEntry }
  /** The service refused the answers, as it no longer has the pause. */
  | { type: 'pauseGone'; messages: Message[] }
  | { type: 'submit'; submission: Submission; preview: Message[] }
  | { type: 'event'; event: RunEvent; eventId?: string }
  /** The service has added to a stored message's `metadata`. */
  | { type: 'annotate'; messageId: string; metadata: object }
  | { type: 'connection'; isUp: boolean }
  /** The chat has stopped waiting for the service: its work is done, failed or was cancelled. */
  | { type: 'settle'; error?: ChatError }

/** A chat's state, and the way to change it. */
export interface Store {
  readonly state: ChatState
  dispatch(action: Action): void
}

/** The one place where a chat changes. It is pure. */
export function reduce(state: ChatState, action: Action): ChatState {
  const { phase, unsent, error } = state
  switch (action.type) {
    case 'set':
      return { ...state, ...action.changes }
    case 'open': {
      const { threadId, hasThread, chatKey } = action
      return { ...emptyChat(threadId, chatKey, state.persist), hasThread, draft: state.draft }
    }
    case 'load':
      return { ...state, phase: { name: 'loading' }, error: unsent ? error : errorAfterLoad(error) }
    case 'missing': {
      const { chatKey, persist, draft } = state
      const empty = { ...emptyChat(action.threadId, chatKey, persist), draft }
      // A first message that got no reply may still be on its way.
      return unsent?.kind === 'message'
        ? { ...empty, hasThread: true, unsent, error }
        : { ...empty, error: errorAfterLoad(error) }
    }
    case 'answer': {
      if (phase.name !== 'paused') return state
      const interrupts = phase.interrupts.filter(({ id }) => id !== action.answer.interruptId)
      const answers = [...phase.answers, action.answer]
      return { ...state, phase: { name: 'paused', interrupts, answers } }
    }
    case 'pauseGone': {
      const { messages } = action
      return { ...state, messages, phase: { name: 'idle' }, ending: undefined, unsent: undefined }
    }
    case 'submit': {
      const { submission, preview } = action
      const isEarlierMessage = unsent?.kind === 'message' && unsent.runId !== submission.runId
      return {
        ...state,
        phase: { name: 'sending', submission, preview },
        hasThread: state.persist,
        error: undefined,
        // An earlier message that got no reply may yet turn up in this run's snapshot.
        unsent: isEarlierMessage ? unsent : undefined,
        beforeRestart: submission.kind === 'retry' ? state.beforeRestart : undefined,
      }
    }
    case 'event':
      return receive(state, action.event, action.eventId)
    case 'annotate':
      return { ...state, messages: annotate(state.messages, action.messageId, action.metadata) }
    case 'connection':
      return { ...state, phase: toRunning(phase, action.isUp ? 'running' : 'reconnecting') }
    case 'settle':
      return isBusy(phase.name) ? settle(state, action.error) : state
  }
}

function receive(state: ChatState, event: RunEvent, eventId?: string): ChatState {
  if (isLastEvent(event)) {
    const ending = { event, eventId }
    if (event.type === 'RUN_ERROR')
      return { ...state, ending, error: new ChatError(event.code, event.message) }
    const isStopped = event.outcome.type === 'cancelled'
    const messages = isStopped ? markStopped(state.messages) : state.messages
    return { ...state, ending, messages, beforeRestart: undefined }
  }
  switch (event.type) {
    case 'RUN_STARTED':
      return startRun(state, event.runId)
    case 'MESSAGES_SNAPSHOT':
      return replaceMessages(state, event.messages, !!eventId)
    case 'CUSTOM':
      return event.name === 'tool_progress'
        ? { ...state, progress: { ...state.progress, [event.value.toolCallId]: event.value } }
        : { ...state, notices: [...state.notices, event] }
    default: {
      const messages = [...state.messages]
      if (applyEvent(messages, event) === undefined) return state
      const { beforeRestart } = state
      const isCaughtUp =
        beforeRestart &&
        (event.type === 'TOOL_CALL_START' || answerLength(messages) >= answerLength(beforeRestart))
      return { ...state, messages, beforeRestart: isCaughtUp ? undefined : beforeRestart }
    }
  }
}

function startRun(state: ChatState, runId: string): ChatState {
  const { phase } = state
  // The page was cut off in this run's answer. If the cause was a restart, the thread has less of it.
  const isRejoined = runId === state.runId && !state.ending && answerLength(state.messages) > 0
  return {
    ...state,
    runId,
    unsent: unsentAfterRun(state, runId),
    beforeRestart: state.beforeRestart ?? (isRejoined ? state.messages : undefined),
    // For a run that the page did not start, the thread's messages come next.
    phase: isAnswering(phase.name) ? toRunning(phase) : { name: 'loading' },
    messages: phase.name === 'sending' ? phase.preview : state.messages,
    hasThread: state.persist,
    ending: undefined,
    error: errorAfterLoad(state.error),
    progress: {},
    notices: [],
  }
}

/** What is left to repeat once the page has heard of a run. */
function unsentAfterRun({ unsent, runId: knownRunId }: ChatState, runId: string) {
  // It did arrive. Whether its text was stored shows next, but its run id is used up.
  if (isTyped(unsent) && unsent.runId === runId) return { ...unsent, runId: undefined }
  // A message fits after any run. All else was about the thread as it was.
  return unsent?.kind === 'message' || runId === (knownRunId ?? runId) ? unsent : undefined
}

/** Only the snapshot of a live run has an event id. Any other is followed by its run's ending. */
function replaceMessages(state: ChatState, stored: Message[], isLive: boolean): ChatState {
  // Messages that are already shown keep their identity, and so are not rendered again.
  const messages = stored.map((message, index) => {
    const shown = state.messages[index]
    return shown && JSON.stringify(shown) === JSON.stringify(message) ? shown : message
  })
  const next = { ...state, messages, phase: isLive ? toRunning(state.phase) : state.phase }
  if (next.beforeRestart && lastQuestion(next.beforeRestart) !== lastQuestion(messages))
    next.beforeRestart = undefined
  return state.unsent?.kind === 'message' ? dropIfStored(next) : next
}

function settle(state: ChatState, error = state.error): ChatState {
  const { phase, ending, messages, beforeRestart } = state
  const interrupts = interruptsOf(state)
  const next: ChatState = {
    ...state,
    error,
    phase: interrupts.length > 0 ? { name: 'paused', interrupts, answers: [] } : { name: 'idle' },
    beforeRestart: beforeRestart && isCutShort(messages, beforeRestart) ? beforeRestart : undefined,
  }
  if (phase.name === 'sending') {
    const mayHaveArrived = phase.submission.kind === 'answers' && (error?.status ?? 500) >= 500
    if (ending && mayHaveArrived) next.ending = { ...ending, maybeAnswered: true }
    return takeBack(next, phase.submission)
  }
  const submission = submissionOf(phase)
  if (submission?.kind === 'edit' && !isEditKept(state, submission))
    return takeBack({ ...next, beforeRestart: undefined }, { ...submission, runId: undefined })
  if (submission) return { ...next, unsent: undefined }
  return ending ? dropIfStored(next) : next
}

/** An edit is undone if its run fails, so it counts as stored only once that run has ended. */
function isEditKept({ ending, persist, runId, messages }: ChatState, edit: TypedSubmission) {
  if (!ending || runId !== edit.runId) return (!!ending || !persist) && isStored(edit, messages)
  // Its text is no proof: the service may redact it, and the edit may have changed only a file.
  const since = messages.slice(messages.findLastIndex(({ id }) => id === edit.id))
  return ending.event.type === 'RUN_FINISHED' || hasSentWrite(since.toReversed())
}

/** Keeps a submission for `retry()`, and puts its text ahead of what was typed since. */
function takeBack(state: ChatState, unsent: Submission): ChatState {
  const draft = isTyped(unsent) ? joinDrafts(unsent.draft, state.draft) : state.draft
  return { ...state, unsent, draft }
}

/** A message whose reply was lost may turn up in the thread. It then leaves the draft again. */
function dropIfStored(state: ChatState): ChatState {
  const { unsent, messages, draft } = state
  if (!isTyped(unsent) || !isStored(unsent, messages)) return state
  return { ...state, unsent: undefined, draft: withoutMessage(draft, unsent.draft) }
}

/** Whether the messages hold what the user typed. */
export function isStored({ kind, id, draft }: TypedSubmission, messages: Message[]): boolean {
  const message = messages.findLast((candidate) => candidate.id === id)
  return message?.role === 'user' && (kind === 'message' || textOf(message.content) === draft.text)
}

/** Loading a thread clears an error, unless that error tells the user why the chat is changing. */
function errorAfterLoad(error?: ChatError): ChatError | undefined {
  const isConflict = error?.status === 409 || error?.status === 422
  return isConflict || error?.code === 'owner_changed' ? error : undefined
}

function toRunning(phase: Phase, name: 'running' | 'reconnecting' = 'running'): Phase {
  return { name, submission: submissionOf(phase) }
}
