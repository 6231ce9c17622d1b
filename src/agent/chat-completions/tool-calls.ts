import { EventType, type AdapterYieldChunk as Chunk } from '@tanstack/ai'
import { isRecord, parseJson } from '../../util/json.ts'
import { newCallId } from '../answer.ts'

export interface CallDelta {
  index?: number | null
  id?: string | null
  function?: { name?: string | null; arguments?: unknown } | null
  /** Provider data that must go back with the call, such as Gemini's thought signature. */
  extra_content?: unknown
}

interface Call {
  id: string
  providerId: string
  index: CallDelta['index']
  name: string
  arguments: string
}

/** Tells which call each delta belongs to, also when providers reuse or omit indexes and ids. */
export class CallAssembler {
  readonly #calls: Call[] = []
  readonly #push: (chunk: Chunk) => void

  constructor(push: (chunk: Chunk) => void) {
    this.#push = push
  }

  feed(delta: CallDelta): void {
    const id = delta.id?.trim() ?? ''
    const name = delta.function?.name ?? ''
    const given = delta.function?.arguments ?? ''
    let text = typeof given === 'string' ? given : JSON.stringify(given)
    const call = this.#continued(delta.index, id, name, text) ?? this.#begin(delta.index, id)
    call.arguments += text

    const toolCallId = call.id
    if (name && !call.name) {
      call.name = name
      text = call.arguments
      this.#push({ type: EventType.TOOL_CALL_START, toolCallId, toolCallName: name })
    }
    if (text) this.#push({ type: EventType.TOOL_CALL_ARGS, toolCallId, delta: text })
    if (delta.extra_content) {
      this.#push({
        type: EventType.REASONING_ENCRYPTED_VALUE,
        subtype: 'tool-call',
        entityId: toolCallId,
        encryptedValue: JSON.stringify(delta.extra_content),
      })
    }
  }

  #continued(index: CallDelta['index'], id: string, name: string, text: string): Call | undefined {
    const candidates =
      index == null ? this.#calls : this.#calls.filter((call) => call.index === index)
    const sameId = id ? candidates.findLast((call) => call.providerId === id) : undefined
    const call = sameId ?? candidates.at(-1)
    // Only a delta with a name can begin a call at an index that is in use.
    if (!call?.name || !name) return call
    if (name !== call.name || (id && !sameId)) return undefined
    // The same name again is either an echo, or the next call once this one's arguments are whole.
    const isWhole = call.arguments.trimEnd().endsWith('}') && isRecord(parseJson(call.arguments))
    return isWhole && (text.trim() || !id) ? undefined : call
  }

  #begin(index: CallDelta['index'], providerId: string): Call {
    const usable = providerId && !this.#calls.some((call) => call.id === providerId)
    const call = {
      id: usable ? providerId : newCallId(),
      providerId,
      index,
      name: '',
      arguments: '',
    }
    this.#calls.push(call)
    return call
  }
}
