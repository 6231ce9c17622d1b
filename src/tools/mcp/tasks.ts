import { isRecord } from '../../util/json.ts'
import type { Call } from './call.ts'
import { anyResult } from './client.ts'

/** A task reports no progress to this request, so only the call's own deadline ends the wait. */
const NO_IDLE_LIMIT_MS = 2 ** 31 - 1
const CANCEL_MS = 1000

/** Waits for the result of a 2025-11-25 task, if that is what a call was answered with. */
export async function awaitTask(
  call: Call,
  answer: Record<string, unknown>,
): Promise<Record<string, unknown>> {
  if (!isRecord(answer.task)) return answer
  const params = { taskId: answer.task.taskId }
  const send = (method: string, timeout: number, signal: AbortSignal) =>
    call.followUp({ method, params }, anyResult, timeout, signal)
  try {
    return await send('tasks/result', NO_IDLE_LIMIT_MS, call.signal)
  } catch (error) {
    // A task goes on when the request that waits for it ends, so it is cancelled by name.
    call.waitUntil(send('tasks/cancel', CANCEL_MS, new AbortController().signal))
    throw error
  }
}
