import type { Turn } from './turn.ts'

/** A run that this page started. */
export interface OwnRun {
  turn: Turn
  /** How many runs in a row the page has started by itself, for page tools or after a restart. */
  pageToolRounds: number
  restarts: number
  /** Whether the page may still go on from it by itself. Stop clears it, and so does going on. */
  mayContinue: boolean
}

/**
 * By run id. All clients of the page share it, so that an element which takes a removed one's
 * place can finish its turn. The ids are random, and only a thread's owner ever hears them.
 */
export const ownRuns = new Map<string | undefined, OwnRun>()

/** A run that the user asked for. */
export const userRun = (turn: Turn): OwnRun => ({
  turn,
  pageToolRounds: 0,
  restarts: 0,
  mayContinue: true,
})
