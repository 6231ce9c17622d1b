import { toChatError, type ChatError } from './errors.ts'
import type { ChatState, ChatStatus } from './types.ts'

/** The one thing that a chat is doing. It keeps the chat's `status` and `error` true. */
export function createActivity(state: ChatState) {
  let controller: AbortController | undefined
  let outcome: Promise<ChatError | undefined> | undefined

  function settle() {
    state.status = state.interrupts.length > 0 ? 'paused' : 'idle'
  }

  async function perform(status: ChatStatus, work: (signal: AbortSignal) => Promise<unknown>) {
    const { signal } = (controller = new AbortController())
    state.status = status
    state.error = undefined
    try {
      await work(signal)
      return undefined
    } catch (thrown) {
      return signal.aborted ? undefined : (state.error = toChatError(thrown))
    } finally {
      if (!signal.aborted) settle()
    }
  }

  return {
    /** Resolves to the error that ended the work, if any. */
    start: (...args: Parameters<typeof perform>) => (outcome = perform(...args)),
    ended: () => outcome,
    abort() {
      controller?.abort()
      settle()
    },
  }
}

/** Waits for work that may never end, but no longer than until `signal` aborts. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted()
    signal.addEventListener('abort', reject)
    work.then(resolve, reject)
  })
}
