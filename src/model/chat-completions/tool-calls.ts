import { parseObject } from '../../util/json.ts'
import { newCallId } from '../calls.ts'
import { checkCallCount, malformed } from '../errors.ts'
import type { Emit } from '../model.ts'
import { argumentsOf, fieldsOf, textOf, type Fields } from '../wire/fields.ts'

interface Piece {
  index: unknown
  providerId: string
  name: string
  text: string
}

interface Call extends Piece {
  id: string
  /** Whether the provider repeats the name in each piece. */
  echoes?: boolean
}

/** Tells which call each delta belongs to, also when providers reuse or omit indexes and ids. */
export class CallAssembler {
  readonly #calls: Call[] = []
  readonly #emit: Emit

  constructor(emit: Emit) {
    this.#emit = emit
  }

  /** Returns the id of the delta's call. */
  feed(delta: Fields): string | undefined {
    const { name, arguments: given } = fieldsOf(delta.function)
    const piece = {
      index: delta.index,
      providerId: textOf(delta.id).trim(),
      name: textOf(name),
      text: argumentsOf(given),
    }
    const continued = this.#continued(piece)
    if (!continued && !piece.name && !piece.text && !piece.providerId) return undefined
    const call = continued ?? this.#begin(piece)
    const { id } = call
    call.text += piece.text

    const starts = piece.name && !call.name
    if (starts) {
      call.name = piece.name
      this.#emit({ type: 'call', id, name: call.name })
    } else if (piece.name) {
      call.echoes = true
    }
    const text = starts ? call.text : piece.text
    if (text) this.#emit({ type: 'call-delta', id, delta: text })
    return id
  }

  /** The ids of the calls. Throws if arguments came without a name, as another call may lack them. */
  finish(): string[] {
    if (this.#calls.some((call) => call.text && !call.name)) throw malformed()
    return this.#calls.filter((call) => call.name).map((call) => call.id)
  }

  #continued({ index, providerId, name, text }: Piece): Call | undefined {
    const candidates =
      index == null ? this.#calls : this.#calls.filter((call) => (call.index ?? index) === index)
    const sameId = providerId && candidates.findLast((call) => call.providerId === providerId)
    const call = sameId || candidates.at(-1)
    // Only a delta with a name can begin a call at an index that is in use.
    if (!call?.name || !name) return call
    if (name !== call.name || (providerId && !sameId)) return undefined
    // The same name again is either an echo, or the next call once this one's arguments are whole.
    const mayBegin = text.trim() ? /^\s*\{/.test(text) : !providerId && !call.echoes
    return mayBegin && /\}\s*$/.test(call.text.slice(-20)) && parseObject(call.text)
      ? undefined
      : call
  }

  #begin({ index, providerId }: Piece): Call {
    checkCallCount(this.#calls.length + 1)
    const usable = providerId && !this.#calls.some((call) => call.id === providerId)
    const call = { id: usable ? providerId : newCallId(), providerId, index, name: '', text: '' }
    this.#calls.push(call)
    return call
  }
}
