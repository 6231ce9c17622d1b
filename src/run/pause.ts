import type { ModelCall } from '../model/model.ts'
import type { Form, InputRequest } from '../tools/mcp/elicitation.ts'
import type { Metadata } from '../metadata/index.ts'
import type { Interrupt } from '../protocol/events.ts'
import type { Awaitable } from '../util/async.ts'
import { digestJson } from '../util/json.ts'

const PAUSE_LIFE_MS = 60 * 60 * 1000

const APPROVAL_SCHEMA = {
  type: 'object',
  properties: { approved: { type: 'boolean' } },
  required: ['approved'],
}

export interface PausedCall {
  call: ModelCall
  /** Absent while the call waits for approval. */
  needs?: InputRequest
}

/** The calls that a run left waiting for the user. It is stored, so it holds no metadata. */
export interface Pause {
  id: string
  calls: PausedCall[]
  salt: string
  metadataDigest: string
  expiresAt: number
}

/** The pauses of one thread of one owner. */
export interface PauseStore {
  save(pause: Pause): Awaitable<void>
  find(id: string): Awaitable<Pause | undefined>
  /** Removes a pause. Of racing callers, exactly one gets `true`. */
  take(id: string): Awaitable<boolean>
  /** Removes the pauses that hold any of these calls. */
  cancel(toolCallIds: string[]): Awaitable<void>
}

export interface Question {
  interruptId: string
  paused: PausedCall
  /** Absent for an approval. */
  form: Form | undefined
}

export async function createPause(calls: PausedCall[], metadata: Metadata): Promise<Pause> {
  const salt = crypto.randomUUID()
  const metadataDigest = await digestMetadata(salt, metadata)
  const expiresAt = Date.now() + PAUSE_LIFE_MS
  return { id: `${crypto.randomUUID()}_${expiresAt}`, calls, salt, metadataDigest, expiresAt }
}

/** Read from the id, since an expired pause may be erased. It only picks the refusal's words. */
export function seemsExpired(pauseId: string): boolean {
  return Number(/_(\d{13})$/.exec(pauseId)?.[1]) <= Date.now()
}

export function digestMetadata(salt: string, metadata: Metadata): Promise<string> {
  return digestJson([salt, metadata])
}

export function questionsOf(pause: Pause): Question[] {
  return pause.calls
    .flatMap((paused) => (paused.needs?.forms ?? [undefined]).map((form) => ({ paused, form })))
    .map((question, index) => ({ ...question, interruptId: `${pause.id}.${index}` }))
}

export function pauseIdOf(interruptId: string): string {
  return interruptId.split('.', 1)[0]!
}

export function interruptsOf(pause: Pause): Interrupt[] {
  return questionsOf(pause).map(({ interruptId, paused: { call }, form }) => ({
    id: interruptId,
    reason: form ? 'input_required' : 'tool_call',
    toolCallId: call.id,
    message: form?.message ?? `Allow the call to ${call.name}?`,
    responseSchema: form?.schema ?? APPROVAL_SCHEMA,
    expiresAt: new Date(pause.expiresAt).toISOString(),
  }))
}
