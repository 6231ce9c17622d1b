import { newCallId } from '../model/calls.ts'
import type { ModelCall, Part } from '../model/model.ts'
import type { RunEvent, ToolOrigin } from '../protocol/events.ts'
import { MAX_SOURCES, type Source } from '../protocol/sources.ts'

/** Called as soon as a call's name is known. What it returns is the call's `metadata`. */
export type OnCall = (name: string) => ToolOrigin | undefined

/** Writes one model step as well-formed AG-UI: one message, unique ids, everything closed. */
export class AnswerWriter {
  readonly #messageId = crypto.randomUUID()
  /** By the model's id, which may differ from ours. */
  readonly #calls = new Map<string, ModelCall>()
  readonly #emit: (event: RunEvent) => void
  readonly #takenCallIds: Set<string>
  readonly #onCall: OnCall
  readonly #sources = new Map<string, Source>()
  #hasText = false
  #reasoning: { messageId: string; open: boolean; signed: boolean } | undefined

  constructor(emit: (event: RunEvent) => void, onCall: OnCall, takenCallIds: Set<string>) {
    this.#onCall = onCall
    this.#emit = emit
    this.#takenCallIds = takenCallIds
  }

  get calls(): ModelCall[] {
    return [...this.#calls.values()]
  }

  write(part: Part): void {
    switch (part.type) {
      case 'text':
        return this.#text(part.delta)
      case 'reasoning':
        return this.#reasoningText(part.delta)
      case 'reasoning-signature':
        return this.#signReasoning(part.signature)
      case 'source': {
        const { url, title } = part
        if (this.#sources.size < MAX_SOURCES) this.#sources.set(url, { url, title })
        return
      }
      case 'call':
        return this.#startCall(part.id, part.name)
      case 'call-delta':
        return this.#callArguments(part.id, part.delta)
      case 'call-input':
        return this.#settleArguments(part.id, part.arguments)
      case 'call-signature':
        return this.#signCall(part.id, part.signature)
    }
  }

  #text(delta: string): void {
    this.#endReasoning()
    const messageId = this.#messageId
    if (!this.#hasText) this.#emit({ type: 'TEXT_MESSAGE_START', messageId, role: 'assistant' })
    this.#hasText = true
    this.#emit({ type: 'TEXT_MESSAGE_CONTENT', messageId, delta })
  }

  #reasoningText(delta: string): void {
    const { messageId } = this.#reasoning?.open ? this.#reasoning : this.#startReasoning()
    this.#emit({ type: 'REASONING_MESSAGE_CONTENT', messageId, delta })
  }

  /** Provider data that must go back with the step's reasoning. */
  #signReasoning(encryptedValue: string): void {
    const reasoning = this.#reasoning?.signed === false ? this.#reasoning : this.#startReasoning()
    reasoning.signed = true
    const entityId = reasoning.messageId
    this.#emit({ type: 'REASONING_ENCRYPTED_VALUE', subtype: 'message', entityId, encryptedValue })
    this.#endReasoning()
  }

  #startCall(modelId: string, name: string): void {
    if (this.#calls.has(modelId)) return
    this.#endReasoning()
    // Some providers number each step's calls from zero, and clients need ids to be unique.
    const id = modelId && !this.#takenCallIds.has(modelId) ? modelId : newCallId()
    this.#takenCallIds.add(id)
    this.#calls.set(modelId, { id, name, arguments: '' })
    this.#emit({
      type: 'TOOL_CALL_START',
      toolCallId: id,
      toolCallName: name,
      parentMessageId: this.#messageId,
      metadata: this.#onCall(name),
    })
  }

  #callArguments(modelId: string, delta: string): void {
    const call = this.#calls.get(modelId)
    if (!call) return
    call.arguments += delta
    this.#emit({ type: 'TOOL_CALL_ARGS', toolCallId: call.id, delta })
  }

  /** Some models give the arguments whole at the end, or correct the ones they streamed. */
  #settleArguments(modelId: string, text: string): void {
    const call = this.#calls.get(modelId)
    if (!call || text === call.arguments) return
    if (text.startsWith(call.arguments))
      this.#callArguments(modelId, text.slice(call.arguments.length))
    else call.arguments = text
  }

  #signCall(modelId: string, encryptedValue: string): void {
    const entityId = this.#calls.get(modelId)?.id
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
    if (this.#hasText) {
      const metadata = this.#sources.size > 0 ? { sources: [...this.#sources.values()] } : undefined
      this.#emit({ type: 'TEXT_MESSAGE_END', messageId: this.#messageId, metadata })
    }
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
