import type { RunFinishedOutcome } from '@ag-ui/core'
import type { RunSettings } from '../config/config.ts'
import type { Limits } from '../config/limits.ts'
import { isToolOf } from '../tools/mcp/names.ts'
import type { ServerTool } from '../tools/mcp/toolbox.ts'
import type { RunEvent } from '../protocol/events.ts'
import { RunError } from '../util/errors.ts'
import { settleCalls, type CallsContext, type PlannedCall } from './calls.ts'
import type { Conversation } from './conversation.ts'
import { createPause, interruptsOf, type PauseStore } from './pause.ts'
import type { RunRequest } from './request.ts'
import type { RunSummary } from './summary.ts'

export interface LoopContext {
  request: RunRequest
  settings: RunSettings
  limits: Limits
  conversation: Conversation
  serverTools: Map<string, ServerTool>
  pauses: PauseStore
  summary: RunSummary
  signal: AbortSignal
  emit(event: RunEvent): void
  report(error: unknown): void
}

/** Alternates tool calls and model steps, until the model is done or the client is needed. */
export async function converse(
  resumed: PlannedCall[],
  context: LoopContext,
): Promise<RunFinishedOutcome> {
  const { request, limits, serverTools, summary, signal, emit } = context
  const { servers } = context.settings
  // By prefix too, or the page could stand in for a tool that is down, denied or withheld.
  const pageTools = request.pageTools.filter(
    ({ name }) => !serverTools.has(name) && !servers.some((server) => isToolOf(server.name, name)),
  )
  const tools = [...Array.from(serverTools.values(), ({ listed }) => listed), ...pageTools]
  const callsContext: CallsContext = {
    serverTools,
    pageTools: new Set(pageTools.map(({ name }) => name)),
    signal,
    emit,
    report: context.report,
    onSettled: (tool, ms, error) => summary.addCall(tool.origin, ms, error),
  }

  let calls = resumed
  do {
    const { forUser, forPage } = await settleCalls(calls, callsContext)
    if (forUser.length > 0) {
      const pause = await createPause(forUser, request.metadata)
      await context.pauses.save(pause)
      return { type: 'interrupt', interrupts: interruptsOf(pause) }
    }
    if (forPage.length > 0)
      return { type: 'success', pendingToolCallIds: forPage.map(({ id }) => id) }
    if (summary.steps === limits.steps) {
      throw new RunError(
        'step_limit',
        `The run stopped at its limit of ${limits.steps} model steps.`,
      )
    }

    summary.steps++
    const made = await context.conversation.ask({
      tools,
      onCall(name) {
        const tool = serverTools.get(name)
        tool?.prepare()
        return tool?.origin
      },
    })
    calls = made.map((call) => ({ call }))
  } while (calls.length > 0)
  return { type: 'success' }
}
