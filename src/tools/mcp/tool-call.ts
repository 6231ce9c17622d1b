import { isInputRequiredResult } from '@modelcontextprotocol/client'
import type { ServerConfig } from '../../config/servers.ts'
import { CallError } from '../../util/errors.ts'
import type { CallOutcome, Invocation } from '../source.ts'
import type { Call } from './call.ts'
import { anyResult } from './client.ts'
import { readForms } from './elicitation.ts'
import { paramHeaders } from './headers.ts'
import type { ListedTool } from './listing.ts'
import { readToolResult } from './results.ts'
import { awaitTask } from './tasks.ts'

/** How often a server may ask to be called again without a question for the user. */
const MAX_ROUNDS = 10
const ROUND_GAP_MS = 250

/** Sends `tools/call` until the tool gives a result, or has a question for the user. */
export async function callTool(
  call: Call,
  { name: serverId, url }: ServerConfig,
  { name, needsTask, headerParams }: ListedTool,
  { args, input, onRead, isForView }: Invocation,
): Promise<CallOutcome> {
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const answer = await call.request({
      described: { method: 'tools/call', serverId, toolName: name, args },
      schema: anyResult,
      build: ({ protocol: { discover } }) => ({
        method: 'tools/call',
        params: { name, arguments: args, ...input, ...(needsTask && !discover && { task: {} }) },
        headers: paramHeaders(headerParams, args),
      }),
    })
    const result = needsTask ? await awaitTask(call, answer) : answer
    if (!isInputRequiredResult(result)) return readToolResult(result, { onRead, isForView })

    const { requestState } = result
    const forms = readForms(result, url)
    if (forms.length > 0)
      return { type: 'pause', wait: { reason: 'input_required', forms, requestState } }
    input = { requestState }
    await scheduler.wait(ROUND_GAP_MS, { signal: call.signal })
  }
  throw new CallError('server_error', 'The tool kept asking to be called again.')
}
