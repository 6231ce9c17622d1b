import { shallowReactive } from 'vue'
import type { ChatError } from '../../client/errors.ts'
import type { ChatService, Draft } from '../../client/types.ts'

interface FormMemory {
  /** By the id of their pause. */
  answers: Map<string, Record<string, unknown>>
  /** The error that showed when a form was last edited. */
  editedAfter?: ChatError
}

const byDraft = new WeakMap<Draft, FormMemory>()

/** What the user has entered in the chat's forms. It outlives their cards, as its draft does. */
export function formMemoryOf({ draft }: ChatService): FormMemory {
  const memory = byDraft.get(draft.value) ?? shallowReactive({ answers: new Map() })
  byDraft.set(draft.value, memory)
  return memory
}
