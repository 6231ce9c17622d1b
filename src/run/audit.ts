import type { ToolCallReport } from '../config/hooks.ts'
import type { Metadata } from '../metadata/index.ts'
import type { ModelCall } from '../model/model.ts'
import type { RunEvent, ToolOrigin } from '../protocol/events.ts'
import { guessOrigin } from '../tools/names.ts'
import type { PlannedCall } from '../tools/toolbox.ts'
import type { Hooks } from './hooks.ts'
import type { PausedCall } from './pause.ts'

interface Entry {
  call: ModelCall
  origin: ToolOrigin
  metadata: Metadata
  decision: ToolCallReport['decision']
  startedAt?: number
}

/** Reports each call to `onToolCall` when it gets its result, which happens exactly once. */
export class Audit {
  readonly #hooks: Hooks
  readonly #metadata: Metadata
  readonly #open = new Map<string, Entry>()

  constructor(hooks: Hooks, metadata: Metadata) {
    this.#hooks = hooks
    this.#metadata = metadata
  }

  /** Takes on a call of an earlier run's pause. Without an answer, the pause was abandoned. */
  adopt(paused: PausedCall, answer?: PlannedCall): void {
    // A pause of format version 1 kept only the name that the model used.
    const { call, origin = guessOrigin(call.name) } = paused
    const metadata = answer ? this.#metadata : {}
    this.#open.set(call.id, { call, origin, metadata, decision: decisionOn(paused, answer) })
  }

  /** The call is about to be made, with these arguments. */
  start(call: ModelCall): void {
    const entry = this.#open.get(call.id)
    if (entry) Object.assign(entry, { call, startedAt: Date.now() })
  }

  /** What a pause must keep, for the run that will report the call. */
  recordOf(id: string): Pick<PausedCall, 'origin' | 'wasApproved'> {
    const entry = this.#open.get(id)
    return { origin: entry?.origin, wasApproved: entry?.decision === 'approved' || undefined }
  }

  observe(event: RunEvent): void {
    if (event.type === 'TOOL_CALL_START' && event.metadata) {
      const call = { id: event.toolCallId, name: event.toolCallName, arguments: '' }
      this.#open.set(call.id, {
        call,
        origin: event.metadata,
        metadata: this.#metadata,
        decision: 'none',
      })
    } else if (event.type === 'TOOL_CALL_ARGS') {
      const entry = this.#open.get(event.toolCallId)
      if (entry) entry.call.arguments += event.delta
    } else if (event.type === 'TOOL_CALL_RESULT') {
      const entry = this.#open.get(event.toolCallId)
      if (!entry) return
      this.#open.delete(event.toolCallId)
      const { startedAt, ...report } = entry
      const ms = startedAt === undefined ? 0 : Date.now() - startedAt
      this.#hooks.onToolCall({ ...report, outcome: event.metadata?.error ?? 'success', ms })
    }
  }
}

function decisionOn(paused: PausedCall, answer: PlannedCall | undefined): Entry['decision'] {
  if (paused.reason !== 'tool_call') return paused.wasApproved ? 'approved' : 'none'
  if (!answer) return 'unanswered'
  return answer.approved ? 'approved' : 'declined'
}
