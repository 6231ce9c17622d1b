import type { Client, RequestOptions } from '@modelcontextprotocol/client'
import { ignore } from '../../util/async.ts'
import { isRecord } from '../../util/json.ts'
import { anyResult } from './client.ts'
import { isTurnedAway, LinkError } from './faults.ts'

/** The call's own deadline ends the wait: a task reports no progress on this request. */
const NO_IDLE_LIMIT_MS = 2 ** 31 - 1

/** Waits for the result of a 2025-11-25 task, if that is what a call was answered with. */
export async function awaitTask(
  client: Client,
  created: Record<string, unknown>,
  { signal }: RequestOptions,
): Promise<Record<string, unknown>> {
  if (!isRecord(created.task)) return created
  const params = { taskId: created.task.taskId }
  try {
    const options = { signal, timeout: NO_IDLE_LIMIT_MS }
    return await client.request({ method: 'tasks/result', params }, anyResult, options)
  } catch (error) {
    // A task outlives the request that waits for it.
    client.request({ method: 'tasks/cancel', params }, anyResult).catch(ignore)
    // The call did run, so this must not read as a lost session, which would repeat it.
    throw isTurnedAway(error) ? new LinkError('unreachable', { cause: error }) : error
  }
}
