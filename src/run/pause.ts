import type { Metadata } from '../metadata/index.ts'
import type { ModelCall } from '../model/model.ts'
import type { Interrupt, ToolOrigin } from '../protocol/events.ts'
import type { SavedSession } from '../tools/sessions.ts'
import type { Form, Wait } from '../tools/source.ts'
import type { CallToMake } from '../tools/toolbox.ts'
import type { Awaitable } from '../util/async.ts'
import { digestJson } from '../util/json.ts'

const PAUSE_LIFE_MS = 60 * 60 * 1000

const APPROVAL_SCHEMA = {
  type: 'object',
  properties: { approved: { type: 'boolean' } },
  required: ['approved'],
}

/** A call that waits for the user. A new kind of pause is one more `reason` of `Wait`. */
export type PausedCall = Wait & {
  call: CallToMake
  /** Absent in format version 1. */
  origin?: ToolOrigin
  /** Whether the user had approved it, before it came to wait for something else. */
  wasApproved?: true
}

/** The calls that a run left waiting for the user. It is stored, so it holds no metadata. */
export interface Pause {
  id: string
  calls: PausedCall[]
  salt: string
  metadataDigest: string
  expiresAt: number
  /** The random id of the assistant message that made the calls. Only its own client knows it. */
  messageId?: string
  /** The id of the user message that was being answered. */
  turnId?: string
  /** The sessions of a run without a thread, which have nowhere else to wait. */
  sessions?: SavedSession[]
}

/** The pauses of one thread of one owner. */
export interface PauseStore {
  save(pause: Pause): Awaitable<void>
  find(id: string): Awaitable<Pause | undefined>
  /** Removes a pause. Of racing callers, exactly one gets `true`. */
  take(id: string): Awaitable<boolean>
  /** Removes and returns the pauses of this message, and those whose first call is one of these. */
  takeAbandoned(calls: { messageId: string; toolCallIds: string[] }): Awaitable<Pause[]>
}

/** One interrupt of a pause. A call has one, or one for each of its forms. */
export interface Question {
  interruptId: string
  paused: PausedCall
  form?: Form
}

export async function createPause(calls: PausedCall[], metadata: Metadata): Promise<Pause> {
  const salt = crypto.randomUUID()
  const metadataDigest = await digestMetadata(salt, metadata)
  const expiresAt = Date.now() + PAUSE_LIFE_MS
  return { id: `${crypto.randomUUID()}_${expiresAt}`, calls, salt, metadataDigest, expiresAt }
}

/** Read from the id, as an expired pause may have been erased. It only picks a refusal's words. */
export function seemsExpired(pauseId: string): boolean {
  return Number(/_(\d{13})$/.exec(pauseId)?.[1]) <= Date.now()
}

export function digestMetadata(salt: string, metadata: Metadata): Promise<string> {
  return digestJson([salt, metadata])
}

/** A stored pause's calls. Format version 1 gave them no `reason`, and kept forms under `needs`. */
export function callsOf(pause: Pause): PausedCall[] {
  type Version1 = { call: ModelCall; needs?: { forms: Form[]; requestState: string | undefined } }
  return pause.calls.map((paused: PausedCall | Version1) => {
    if ('reason' in paused) return paused
    const { call, needs } = paused
    return needs ? { reason: 'input_required', call, ...needs } : { reason: 'tool_call', call }
  })
}

/** Whether a call has been to its tool already. One that waits for approval has not. */
export function hasBeenSent(wait: Wait): boolean {
  if (wait.reason === 'authorization_required') return wait.held?.sentBefore ?? false
  return wait.reason === 'input_required'
}

export function questionsOf(pause: Pause): Question[] {
  return callsOf(pause)
    .flatMap((paused): Omit<Question, 'interruptId'>[] =>
      paused.reason === 'input_required'
        ? paused.forms.map((form) => ({ paused, form }))
        : [{ paused }],
    )
    .map((question, index) => ({ ...question, interruptId: `${pause.id}.${index}` }))
}

export function pauseIdOf(interruptId: string): string {
  return interruptId.split('.', 1)[0]!
}

export function interruptsOf(pause: Pause): Interrupt[] {
  return questionsOf(pause).map((question) => ({
    id: question.interruptId,
    toolCallId: question.paused.call.id,
    ...describe(question),
    expiresAt: new Date(pause.expiresAt).toISOString(),
  }))
}

function describe({ paused, form }: Question): Omit<Interrupt, 'id'> {
  const { reason } = paused
  switch (paused.reason) {
    case 'tool_call':
      return {
        reason,
        message: `Allow the call to ${paused.call.name}?`,
        responseSchema: APPROVAL_SCHEMA,
      }
    case 'input_required': {
      const { message, schema, url } = form!
      if (url) return { reason: 'url_required', message, metadata: { url } }
      return { reason, message, responseSchema: schema }
    }
    case 'authorization_required': {
      const { server, description } = paused
      const metadata = { server, description, ...(hasBeenSent(paused) && { sent: true }) }
      return { reason, message: `Connect your ${server} account.`, metadata }
    }
  }
}
