import { computed, shallowRef } from 'vue'
import type { ChatError } from '../../client/errors.ts'
import { openStorage } from '../../client/storage.ts'

/**
 * What the user has entered in a form or an editor. It outlives the view and a reload, until it is
 * set to `undefined` or the user signs out.
 *
 * @param key Must not be one that another user's chat could have.
 */
export function useEntry<Value>(key: () => string) {
  const { recallEntry, keepEntry } = openStorage()
  const latest = shallowRef<{ key: string; value?: Value }>()
  return computed<Value | undefined>({
    get: () => (latest.value?.key === key() ? latest.value.value : recallEntry<Value>(key())),
    set(value) {
      latest.value = { key: key(), value }
      keepEntry(key(), value)
    },
  })
}

/** The error that showed when a form was last edited. It is about values that are gone. */
export const errorAtLastEdit = shallowRef<ChatError>()
