import type { Interrupt, LastEvent } from '../protocol/events.ts'
import type { SeqRange } from './message-table.ts'

/** A thread's latest run, as it is stored. Version 1 had none of the optional fields but `ending`. */
export interface RunState {
  /** A digest, as an owner is partly made of pinned metadata. */
  owner: string
  threadId: string
  runId: string
  /** Begins the ids of the run's events. Random, as an erased thread's id may be used again. */
  key: string
  /** The `key` of the run before. */
  previousKey?: string
  /** The last message that the run did not make. */
  baseSeq: number
  /** A title for the list of threads, in case it has none yet. */
  title: string
  activeAt: number
  /** Whether the run answers a pause, and so runs calls that an earlier run made. */
  resumes?: boolean
  /** The calls that are known to have gone to a server. Every write is noted before it goes. */
  sentCallIds?: string[]
  /** How many results the run's events begin with. They close a pause, and are below `baseSeq`. */
  leadingResults?: number
  /** What a retry or an edit replaces. It is hidden while the run is live, and may come back. */
  replaced?: SeqRange & { editedId?: string }
  /** Whether the thread differs from what the request showed: a write was kept, or a message redacted. */
  needsSnapshot?: boolean
  /** Whether what was replaced came back. */
  restored?: boolean
  /** Stored only for `onToolCall` and `onRunEnd`, which must name the user after a restart too. */
  userId?: string
  /** What the owner had stored in all, when this thread last heard. */
  ownerBytes?: number
  /** Absent while the run is live. */
  ending?: LastEvent
}

export type EndedRun = RunState & { ending: LastEvent }

/** The interrupts that the run ended on. */
export function openInterrupts(state: RunState | undefined): Interrupt[] {
  const outcome = outcomeOf(state)
  return outcome?.type === 'interrupt' ? outcome.interrupts : []
}

/** The page tool calls that the run ended on. */
export function pendingCallIds(state: RunState | undefined): string[] {
  const outcome = outcomeOf(state)
  return (outcome?.type === 'success' && outcome.pendingToolCallIds) || []
}

export function outcomeOf(state: RunState | undefined) {
  return state?.ending?.type === 'RUN_FINISHED' ? state.ending.outcome : undefined
}
