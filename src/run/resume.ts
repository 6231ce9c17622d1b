import type { ResumeEntry } from '@ag-ui/core'
import type { Metadata } from '../metadata/index.ts'
import type { Message } from '../protocol/events.ts'
import type { CallState } from '../tools/source.ts'
import type { PlannedCall } from '../tools/toolbox.ts'
import { Refusal } from '../util/errors.ts'
import { formResponse, invalidAnswer, isApproval } from './answers.ts'
import {
  callsOf,
  digestMetadata,
  pauseIdOf,
  questionsOf,
  seemsExpired,
  hasBeenSent,
} from './pause.ts'
import type { Pause, PausedCall, PauseStore } from './pause.ts'
import type { RunRequest } from './request.ts'

/** A pause that a request has answered, and what is now to become of its calls. */
export interface Resumption {
  pause: Pause
  calls: PlannedCall[]
}

/**
 * Checks a request's answers against the stored pause, and uses the pause up. A `Refusal` leaves
 * the pause as it was.
 */
export async function claimAnswers(
  { resume, metadata }: RunRequest,
  store: PauseStore,
): Promise<Resumption | undefined> {
  const resolved = resume.find((entry) => entry.status === 'resolved')
  const first = resolved ?? resume[0]
  if (!first) return undefined
  const pauseId = pauseIdOf(first.interruptId)
  const pause = await store.find(pauseId)
  if (pause) {
    const calls = await checkAnswers(pause, resume, metadata).catch((refusal: unknown) => {
      if (resolved) throw refusal
      // A client must always be able to move on, so cancelling never fails. It then sends nothing.
      return callsOf(pause).map((paused) => plan(paused, { approved: false }))
    })
    if (await store.take(pause.id)) return { pause, calls }
  }
  if (resolved) throw seemsExpired(pauseId) ? expiredInterrupt() : unknownInterrupt()
  return undefined
}

/** Removes and returns the pauses that a client's history has left behind unanswered. */
export async function takeAbandoned(messages: Message[], store: PauseStore): Promise<Pause[]> {
  const index = messages.findLastIndex((message) => message.role === 'assistant')
  const answer = messages[index]
  if (answer?.role !== 'assistant' || !answer.toolCalls) return []
  const answered = new Set(
    messages.slice(index + 1).map((message) => message.role === 'tool' && message.toolCallId),
  )
  const toolCallIds = answer.toolCalls.map(({ id }) => id).filter((id) => !answered.has(id))
  if (toolCallIds.length === 0) return []
  return store.takeAbandoned({ messageId: answer.id, toolCallIds })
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
  const byCall = Map.groupBy(questionsOf(pause), ({ paused }) => paused)
  return Array.from(byCall, ([paused, questions]) => {
    const given = questions.map(({ interruptId }) => answers.get(interruptId)!)
    return plan(paused, decide(paused, given))
  })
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

/** @param answers One for each of the call's interrupts, in their order. */
function decide(paused: PausedCall, answers: ResumeEntry[]): CallState {
  switch (paused.reason) {
    case 'tool_call':
      return { approved: isApproval(answers[0]!) }
    case 'authorization_required':
      return { ...paused.held, ...(answers[0]!.status !== 'resolved' && { approved: false }) }
    case 'input_required': {
      const { forms, requestState } = paused
      const responses = forms.map((form, index) => [form.key, formResponse(form, answers[index]!)])
      return {
        approved: true,
        input: { inputResponses: Object.fromEntries(responses), requestState },
      }
    }
  }
}

function plan(paused: PausedCall, decision: CallState): PlannedCall {
  return { call: paused.call, ...decision, sentBefore: hasBeenSent(paused) }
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
