import { shallowRef } from 'vue'
import { toChatError, type ChatError } from '../../client/errors.ts'

/** Runs a view's own requests, and holds the latest failure as the props of an `ErrorNote`. */
export function useAttempt() {
  const failure = shallowRef<{ error: ChatError; retry: () => unknown }>()

  async function attempt(action: () => Promise<unknown>): Promise<void> {
    failure.value = undefined
    await action().catch((thrown: unknown) => {
      failure.value = { error: toChatError(thrown), retry: () => attempt(action) }
    })
  }

  return { failure, attempt }
}
