import type { ContextEntry } from '../metadata/index.ts'

/** What a run passes on to the next run of its turn. */
export interface Turn {
  /** The metadata that the turn began with. It is never stored. */
  context: ContextEntry[]
  /** How many runs the page has started by itself, for page tools or after a restart. */
  pageToolRounds: number
  restarts: number
}

/** A run that this page started. */
export interface OwnRun extends Turn {
  /** Whether the page may still go on from it by itself. Stop clears it, and so does going on. */
  mayContinue: boolean
}

/**
 * By run id. All clients of the page share it, so that an element which takes a removed one's
 * place can finish its turn. The ids are random, and only a thread's owner ever hears them.
 */
export const ownRuns = new Map<string | undefined, OwnRun>()

/** A turn that begins with this metadata. */
export const newTurn = (context: ContextEntry[]): Turn => ({
  context,
  pageToolRounds: 0,
  restarts: 0,
})
