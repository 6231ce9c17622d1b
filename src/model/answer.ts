import type { RunEvent, ToolOrigin } from '../protocol/events.ts'
import { RunError } from '../util/errors.ts'
import type { ModelCall } from './model.ts'

const MAX_CALLS = 128

/** Writes one model step as well-formed AG-UI: one message, unique ids, everything closed. */
export class AnswerWriter {
  readonly #messageId = crypto.randomUUID()
  /** By the adapter's id, which may differ from ours. */
  readonly #calls = new Map<string, ModelCall>()
  readonly #emit: (event: RunEvent) => void
  readonly #takenCallIds: Set<string>
  #hasText = false
  #reasoning: { messageId: string; open: boolean; signed: boolean } | undefined

  constructor(emit: (event: RunEvent) => void, takenCallIds: Set<string>) {
    this.#emit = emit
    this.#takenCallIds = takenCallIds
  }

  get calls(): ModelCall[] {
    return [...this.#calls.values()]
  }

  text(delta: string): void {
    this.#endReasoning()
    const messageId = this.#messageId
    if (!this.#hasText) this.#emit({ type: 'TEXT_MESSAGE_START', messageId, role: 'assistant' })
    this.#hasText = true
    this.#emit({ type: 'TEXT_MESSAGE_CONTENT', messageId, delta })
  }

  reasoning(delta: string): void {
    const { messageId } = this.#reasoning?.open ? this.#reasoning : this.#startReasoning()
    this.#emit({ type: 'REASONING_MESSAGE_CONTENT', messageId, delta })
  }

  /** Provider data that must go back with the step's reasoning. */
  signReasoning(encryptedValue: string): void {
    const reasoning = this.#reasoning?.signed === false ? this.#reasoning : this.#startReasoning()
    reasoning.signed = true
    const entityId = reasoning.messageId
    this.#emit({ type: 'REASONING_ENCRYPTED_VALUE', subtype: 'message', entityId, encryptedValue })
    this.#endReasoning()
  }

  startCall(adapterId: string, name: string, origin: ToolOrigin | undefined): void {
    if (this.#calls.has(adapterId)) return
    checkCallCount(this.#calls.size + 1)
    this.#endReasoning()
    // Some providers number each step's calls from zero, and clients need ids to be unique.
    const id = adapterId && !this.#takenCallIds.has(adapterId) ? adapterId : newCallId()
    this.#takenCallIds.add(id)
    this.#calls.set(adapterId, { id, name, arguments: '' })
    this.#emit({
      type: 'TOOL_CALL_START',
      toolCallId: id,
      toolCallName: name,
      parentMessageId: this.#messageId,
      metadata: origin,
    })
  }

  callArguments(adapterId: string, delta: string): void {
    const call = this.#calls.get(adapterId)
    if (!call) return
    call.arguments += delta
    this.#emit({ type: 'TOOL_CALL_ARGS', toolCallId: call.id, delta })
  }

  /** Some adapters give the arguments whole at the end, or correct the ones they streamed. */
  settleArguments(adapterId: string, text: string): void {
    const call = this.#calls.get(adapterId)
    if (call?.arguments) call.arguments = text
    else if (text) this.callArguments(adapterId, text)
  }

  signCall(adapterId: string, encryptedValue: string): void {
    const entityId = this.#calls.get(adapterId)?.id
    if (!entityId) return
    this.#emit({
      type: 'REASONING_ENCRYPTED_VALUE',
      subtype: 'tool-call',
      entityId,
      encryptedValue,
    })
  }

  end(): void {
    this.#endReasoning()
    if (this.#hasText) this.#emit({ type: 'TEXT_MESSAGE_END', messageId: this.#messageId })
    for (const { id } of this.#calls.values()) this.#emit({ type: 'TOOL_CALL_END', toolCallId: id })
  }

  #startReasoning() {
    const messageId = crypto.randomUUID()
    this.#emit({ type: 'REASONING_START', messageId })
    this.#emit({ type: 'REASONING_MESSAGE_START', messageId, role: 'reasoning' })
    return (this.#reasoning = { messageId, open: true, signed: false })
  }

  #endReasoning(): void {
    if (!this.#reasoning?.open) return
    this.#reasoning.open = false
    const { messageId } = this.#reasoning
    this.#emit({ type: 'REASONING_MESSAGE_END', messageId })
    this.#emit({ type: 'REASONING_END', messageId })
  }
}

export function checkCallCount(count: number): void {
  if (count <= MAX_CALLS) return
  throw new RunError('output_too_large', `The model made more than ${MAX_CALLS} calls at once.`)
}

export function newCallId(): string {
  return `call_${crypto.randomUUID().replaceAll('-', '').slice(0, 24)}`
}
