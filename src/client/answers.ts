import type { Interrupt, ResumeEntry } from '@ag-ui/core'
import type { ChatState } from './types.ts'

/**
 * The service takes the answers to all pauses of a run together. Returns a function that notes
 * one answer, and gives them all once none is missing.
 */
export function createAnswerSheet(state: ChatState) {
  let all: Interrupt[] = []
  let remaining: Interrupt[] = []
  let answers: ResumeEntry[] = []

  return (interruptId: string, payload: unknown): ResumeEntry[] | undefined => {
    if (state.interrupts !== remaining) [all, answers] = [state.interrupts, []]
    answers.push(
      payload == null
        ? { interruptId, status: 'cancelled' }
        : { interruptId, status: 'resolved', payload },
    )
    remaining = state.interrupts.filter(({ id }) => id !== interruptId)
    // If the service refuses the answers, all of the pauses are still open.
    state.interrupts = remaining.length > 0 ? remaining : all
    return remaining.length > 0 ? undefined : answers
  }
}
