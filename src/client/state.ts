import type { ResumeEntry, ToolMessage } from '@ag-ui/core'
import type { AppCall } from '../protocol/apps.ts'
import type { Interrupt, LastEvent, Message } from '../protocol/events.ts'
import { ownRuns } from './runs.ts'
import type { ChatSnapshot, Draft } from './types.ts'

/** A new user message, or new content for the one with this id. */
export type TypedSubmission = { kind: 'message' | 'edit'; id: string; draft: Draft; runId?: string }

/** What a run is asked to do. Posting one `runId` twice starts one run; without one, it gets a new one. */
export type Submission =
  | TypedSubmission
  | ({ runId?: string } & (
      | { kind: 'retry'; keptResultId?: string }
      | { kind: 'answers'; resume: ResumeEntry[] }
      | { kind: 'app'; call: AppCall }
      | { kind: 'results'; results: ToolMessage[] }
    ))

/** What a chat is doing. */
export type Phase =
  | { name: 'idle' }
  | { name: 'loading' }
  /** The service takes the answers to all pauses together, so they are gathered here. */
  | { name: 'paused'; interrupts: Interrupt[]; answers: ResumeEntry[] }
  /** The service has yet to accept the submission. Meanwhile `preview` shows its effect. */
  | { name: 'sending'; submission: Submission; preview: Message[] }
  /** A run of another tab, or from before a reload, has no `submission`. */
  | { name: 'running' | 'reconnecting'; submission?: Submission }

/** How a thread's latest run ended. */
export interface Ending {
  event: LastEvent
  /** The event's SSE id. From it, the service can tell whether the page has missed anything. */
  eventId?: string
  /** Answers to its pauses were posted and no reply came, so their calls may have run. */
  maybeAnswered?: boolean
}

/** All that the page knows of one chat. Only `reduce()` makes a new one. */
export interface ChatState extends Omit<
  ChatSnapshot,
  'status' | 'interrupts' | 'scopeLabel' | 'turnLabel'
> {
  phase: Phase
  /** Whether the service may have this thread. A new chat has nothing to load. */
  hasThread: boolean
  /** The latest run that the page has heard of. */
  runId?: string
  /** Absent while that run is live, or if the page lost touch before it ended. */
  ending?: Ending
  /** The latest submission that the service is not known to have. `retry()` repeats it. */
  unsent?: Submission
  /** What was shown before a restart lost the end of an answer. It stays until a better one comes. */
  beforeRestart?: Message[]
}

const NO_INTERRUPTS: Interrupt[] = []

/** A chat in which nothing has happened. */
export function emptyChat(threadId: string, chatKey: string, persist: boolean): ChatState {
  return {
    chatKey,
    threadId,
    persist,
    hasThread: false,
    phase: { name: 'idle' },
    messages: [],
    error: undefined,
    progress: {},
    notices: [],
    draft: { text: '', images: [] },
  }
}

/** What the page's code gets to see of a chat. */
export function toSnapshot(state: ChatState, scopeLabel?: string): ChatSnapshot {
  const { chatKey, threadId, persist, phase, error, progress, notices, draft } = state
  const isSending = phase.name === 'sending'
  const turn = ownRuns.get(state.runId)?.turn
  return {
    chatKey,
    threadId,
    persist,
    error,
    progress,
    notices,
    draft,
    scopeLabel,
    turnLabel: turn ? turn.scopeLabel : scopeLabel,
    status: isSending ? 'running' : phase.name,
    messages: state.beforeRestart ?? (isSending ? phase.preview : state.messages),
    interrupts: phase.name === 'paused' ? phase.interrupts : NO_INTERRUPTS,
  }
}

/** Whether a phase, or a status, is that of a chat that waits for the service. */
export const isBusy = (name: Phase['name']) => name !== 'idle' && name !== 'paused'

/** Busy with a run. A chat that is only loading can take a message. */
export const isAnswering = (name: Phase['name']) => isBusy(name) && name !== 'loading'

/** Whether a submission carries what the user typed, which must never be lost. */
export const isTyped = (submission?: Submission): submission is TypedSubmission =>
  submission?.kind === 'message' || submission?.kind === 'edit'

/** The submission that a chat is busy with, if this page made it. */
export const submissionOf = (phase: Phase) => ('submission' in phase ? phase.submission : undefined)

/** How the latest run ended, unless it failed. */
export const outcomeOf = ({ ending }: ChatState) =>
  ending?.event.type === 'RUN_FINISHED' ? ending.event.outcome : undefined

/** The pauses that the latest run ended with, answered in this page or not. */
export function interruptsOf(state: ChatState): Interrupt[] {
  const outcome = outcomeOf(state)
  return outcome?.type === 'interrupt' ? outcome.interrupts : NO_INTERRUPTS
}
