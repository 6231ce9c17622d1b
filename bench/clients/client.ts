import type { Job } from '../job.ts'

export const TIMEOUT_MS = 60_000

export interface Reply {
  answer: string
  firstTokenMs: number
  /** The longest that a token took from the model to the client. */
  trailMs: number
  wholeRunMs: number
}

/** What stands in for the page of one chat. */
export interface Client {
  /** Builds a job's request. The function that it returns sends it, and times the reply. */
  prepare(job: Job): Promise<() => Promise<Reply>>
  /** Does what the page does when its user turns to the chat. */
  open(job: Job): Promise<void>
  close(): void
}

/** Times the answer to a job from now. */
export function timeAnswer(job: Job) {
  const start = performance.now()
  let answer = ''
  let firstTokenMs = NaN
  let tokens = 0
  let trailMs = 0
  return {
    add(delta = '') {
      if (!delta) return
      if (!answer) firstTokenMs = performance.now() - start
      trailMs = Math.max(trailMs, performance.now() - job.sentAt[tokens]!)
      // Each token ends in a space.
      tokens += delta.split(' ').length - 1
      answer += delta
    },
    end: (): Reply => ({ answer, firstTokenMs, trailMs, wholeRunMs: performance.now() - start }),
  }
}
