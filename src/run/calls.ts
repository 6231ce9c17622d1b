import type { ModelCall } from '../model/model.ts'
import type { InputReply } from '../tools/mcp/elicitation.ts'
import type { ServerTool } from '../tools/mcp/toolbox.ts'
import { hasUnsafeNumber } from '../metadata/numbers.ts'
import type { RunEvent, ToolResultEvent } from '../protocol/events.ts'
import { CallError } from '../util/errors.ts'
import { structureFault } from '../util/json-structure.ts'
import { parseObject } from '../util/json.ts'
import type { PausedCall } from './pause.ts'

/** A call that the model has just made, or that a pause recorded. Never one from a client. */
export interface PlannedCall {
  call: ModelCall
  /** The user's answer, if they were asked. */
  approved?: boolean
  reply?: InputReply
}

export interface CallsContext {
  serverTools: Map<string, ServerTool>
  pageTools: Set<string>
  signal: AbortSignal
  emit(event: RunEvent): void
  report(error: unknown): void
  /** For the run's log line. */
  onSettled(tool: ServerTool, ms: number, error: string | undefined): void
}

/** What is left of a step's calls once all that can run has run. */
export interface Waiting {
  forUser: PausedCall[]
  forPage: ModelCall[]
}

/** Runs a step's calls side by side, and emits each result as it comes. */
export async function settleCalls(calls: PlannedCall[], context: CallsContext): Promise<Waiting> {
  const outcomes = await Promise.all(calls.map((planned) => settle(planned, context)))
  context.signal.throwIfAborted()
  const forUser = outcomes.filter((outcome) => typeof outcome === 'object')
  const forPage = calls.filter((_, index) => outcomes[index] === 'page').map(({ call }) => call)
  if (forUser.length === 0) return { forUser, forPage }

  // AG-UI lets a run end on interrupts or on page tools, not on both.
  const postponed = new CallError(
    'not_run',
    'Another call had to wait for the user. Make this call again if it is still needed.',
  )
  for (const call of forPage) context.emit(failure(call, postponed))
  return { forUser, forPage: [] }
}

async function settle(
  { call, approved, reply }: PlannedCall,
  context: CallsContext,
): Promise<PausedCall | 'page' | 'done'> {
  const tool = context.serverTools.get(call.name)
  const startedAt = Date.now()
  const log = (error?: string) => tool && context.onSettled(tool, Date.now() - startedAt, error)
  try {
    if (approved === false)
      throw new CallError('declined', 'The user declined this call, so it did not run.')
    if (!tool && approved)
      throw new CallError(
        'server_error',
        'The tool or its server is not available now, so the call did not run.',
      )
    if (!tool && !context.pageTools.has(call.name))
      throw new CallError(
        'unknown_tool',
        'No tool of this name is available. Use one of the tools offered.',
      )
    const args = parseArguments(call.arguments)
    if (!tool) return 'page'
    if (tool.needsApproval && !approved) return { call }

    const outcome = await tool.call({
      args,
      reply,
      onProgress: ({ progress, total, message }) =>
        context.emit({
          type: 'CUSTOM',
          name: 'tool_progress',
          value: { toolCallId: call.id, progress, total, message },
        }),
    })
    log('needs' in outcome ? 'input_required' : undefined)
    if ('needs' in outcome) return { call, needs: outcome.needs }
    context.emit(result(call, outcome.content))
  } catch (error) {
    if (context.signal.aborted) {
      log('cancelled')
      return 'done'
    }
    if (!(error instanceof CallError)) throw error
    log(error.code)
    if ('cause' in error) context.report(error.cause)
    context.emit(failure(call, error))
  }
  return 'done'
}

function parseArguments(text: string): Record<string, unknown> {
  const invalid = (problem: string) =>
    new CallError('invalid_arguments', `The arguments ${problem}. Nothing ran; try again.`)
  const args = parseObject(text.trim() || '{}')
  if (!args)
    throw invalid(structureFault(text) ? 'are nested too deeply' : 'are not a valid JSON object')
  if (hasUnsafeNumber(text))
    throw invalid('hold a number too large to keep its digits; use a string')
  return args
}

function result(call: ModelCall, content: ToolResultEvent['content']): ToolResultEvent {
  return {
    type: 'TOOL_CALL_RESULT',
    messageId: crypto.randomUUID(),
    toolCallId: call.id,
    role: 'tool',
    content,
  }
}

function failure(call: ModelCall, { code, message }: CallError): ToolResultEvent {
  return { ...result(call, `Error (${code}): ${message}`), metadata: { error: code } }
}
