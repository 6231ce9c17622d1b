import type { ResumeEntry } from '@ag-ui/core'
import { CfWorkerJsonSchemaValidator } from '@modelcontextprotocol/client/validators/cf-worker'
import type { Form, InputReply } from '../mcp/elicitation.ts'
import type { Metadata } from '../metadata/index.ts'
import { Refusal } from '../util/errors.ts'
import { isRecord } from '../util/json.ts'
import type { PlannedCall } from './calls.ts'
import { digestMetadata, pauseIdOf, questionsOf } from './pause.ts'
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
  const pause = await store.find(pauseIdOf(lead.interruptId))
  const calls = pause && (await checkAnswers(pause, resume, metadata).catch(whenOnlyCancelling))
  if (calls && (await store.take(pause.id))) return calls
  if (resolved) throw unknownInterrupt()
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
  if (Date.now() >= pause.expiresAt) {
    throw new Refusal(
      422,
      'interrupt_expired',
      'This interrupt expired after an hour. Send a new message.',
    )
  }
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

function isApproval(answer: ResumeEntry | undefined): boolean {
  if (answer?.status !== 'resolved') return false
  const payload: unknown = answer.payload
  if (isRecord(payload) && payload.approved === false) return false
  // Other keys, such as edited arguments, would approve something that is not what runs.
  if (isRecord(payload) && payload.approved === true && Object.keys(payload).length === 1)
    return true
  throw invalidAnswer(
    'The payload of an approval is { "approved": true } or { "approved": false }.',
  )
}

function formResponse(
  form: Form,
  answer: ResumeEntry | undefined,
): NonNullable<InputReply['inputResponses']>[string] {
  if (answer?.status !== 'resolved') return { action: 'cancel' }
  const given: unknown = answer.payload ?? {}
  if (!isRecord(given))
    throw invalidAnswer("The payload of a form is an object of the form's values.")
  const content = { ...defaultsOf(form), ...given }
  if (!new CfWorkerJsonSchemaValidator().getValidator(form.schema)(content).valid) {
    throw invalidAnswer("The payload does not match the interrupt's responseSchema.")
  }
  return { action: 'accept', content }
}

function defaultsOf({ schema: { properties } }: Form): Record<string, unknown> {
  const fields = Object.entries(isRecord(properties) ? properties : {})
  return Object.fromEntries(
    fields.flatMap(([name, field]) =>
      isRecord(field) && 'default' in field ? [[name, field.default]] : [],
    ),
  )
}

function unknownInterrupt(): Refusal {
  const message =
    'No such interrupt is open for this caller and thread. It may be answered, cancelled or expired.'
  return new Refusal(422, 'unknown_interrupt', message)
}

function invalidAnswer(message: string): Refusal {
  return new Refusal(422, 'invalid_answer', message)
}
