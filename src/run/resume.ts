import type { ResumeEntry } from '@ag-ui/core'
import type { Metadata } from '../metadata/index.ts'
import { Refusal } from '../util/errors.ts'
import type { PlannedCall } from './calls.ts'
import { formResponse, invalidAnswer, isApproval } from './answers.ts'
import { digestMetadata, pauseIdOf, questionsOf, seemsExpired } from './pause.ts'
import type { Pause, PausedCall, PauseStore } from './pause.ts'
import type { RunRequest } from './request.ts'

/**
 * Checks a request's answers against the recorded pause, uses the pause up, and returns its
 * calls. A `Refusal` leaves the pause as it was.
 */
export async function claimAnswers(
  { resume, metadata }: RunRequest,
  store: PauseStore,
): Promise<PlannedCall[]> {
  const resolved = resume.find((entry) => entry.status === 'resolved')
  const lead = resolved ?? resume[0]
  if (!lead) return []
  const pauseId = pauseIdOf(lead.interruptId)
  const pause = await store.find(pauseId)
  const calls = pause && (await checkAnswers(pause, resume, metadata).catch(whenOnlyCancelling))
  if (calls && (await store.take(pause.id))) return calls
  if (resolved) throw seemsExpired(pauseId) ? expiredInterrupt() : unknownInterrupt()
  return []

  /** A client must always be able to move on, so cancelling never fails. It sends nothing then. */
  function whenOnlyCancelling(refusal: unknown): PlannedCall[] | undefined {
    if (resolved) throw refusal
    return pause?.calls.map(({ call }) => ({ call, approved: false }))
  }
}

async function checkAnswers(
  pause: Pause,
  resume: ResumeEntry[],
  metadata: Metadata,
): Promise<PlannedCall[]> {
  const answers = matchAnswers(pause, resume)
  if (Date.now() >= pause.expiresAt) throw expiredInterrupt()
  if ((await digestMetadata(pause.salt, metadata)) !== pause.metadataDigest) {
    throw new Refusal(409, 'metadata_changed', 'The metadata is not that of the run that paused.')
  }
  return planCalls(pause, answers)
}

function matchAnswers(pause: Pause, resume: ResumeEntry[]): Map<string, ResumeEntry> {
  const asked = new Set(questionsOf(pause).map((question) => question.interruptId))
  if (resume.some((entry) => !asked.has(entry.interruptId))) throw unknownInterrupt()
  const answers = new Map(resume.map((entry) => [entry.interruptId, entry]))
  if (answers.size !== asked.size || resume.length !== asked.size) {
    throw invalidAnswer('Answer each interrupt of the paused run exactly once.')
  }
  return answers
}

function planCalls(pause: Pause, answers: Map<string, ResumeEntry>): PlannedCall[] {
  const plans = new Map<PausedCall, PlannedCall>()
  for (const { interruptId, paused, form } of questionsOf(pause)) {
    const { call, needs } = paused
    const answer = answers.get(interruptId)
    if (!form) {
      plans.set(paused, { call, approved: isApproval(answer) })
      continue
    }
    const inputResponses = {
      ...plans.get(paused)?.reply?.inputResponses,
      [form.key]: formResponse(form, answer),
    }
    plans.set(paused, {
      call,
      approved: true,
      reply: { inputResponses, requestState: needs?.requestState },
    })
  }
  return [...plans.values()]
}

function unknownInterrupt(): Refusal {
  const message =
    'No such interrupt is open for this caller and thread. It may be answered or cancelled.'
  return new Refusal(422, 'unknown_interrupt', message)
}

function expiredInterrupt(): Refusal {
  const message = 'This interrupt expired after an hour. Send a new message.'
  return new Refusal(422, 'interrupt_expired', message)
}

/** For a request that neither answers a pause nor gives the model anything to answer. */
export function nothingToRun(): Refusal {
  const message =
    'The request has no new user message, page tool result or answer, and is not a retry from the last user message or tool result.'
  return new Refusal(422, 'nothing_to_run', message)
}
