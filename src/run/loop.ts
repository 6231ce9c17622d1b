import type { Limits } from '../config/limits.ts'
import type { Toolbox } from '../tools/toolbox.ts'
import { ignore } from '../util/async.ts'
import { RunError } from '../util/errors.ts'
import type { CallRunner, PlannedCall, Waiting } from './calls.ts'
import type { Conversation } from './conversation.ts'
import type { Meter } from './host.ts'
import type { RunSummary } from './summary.ts'

export interface LoopContext {
  limits: Limits
  conversation: Conversation
  toolbox: Toolbox
  calls: CallRunner
  meter: Meter | undefined
  summary: RunSummary
}

/**
 * Alternates tool calls and model steps, until the model is done or a call needs the client.
 * @param due Calls to make before the first step: those of a pause that has been answered.
 */
export async function runLoop(due: PlannedCall[], context: LoopContext): Promise<Waiting> {
  const { limits, conversation, toolbox, calls, meter, summary } = context
  // The first check runs while the tools are listed, so it adds no wait of its own.
  const firstCheck = meter?.check()
  firstCheck?.catch(ignore)
  await toolbox.open(due.filter(({ approved }) => approved).map(({ call }) => call.name))
  const tools = toolbox.definitions.bind(toolbox)
  const instructions = toolbox.instructions()
  const onCall = (name: string) => {
    toolbox.prepare(name)
    return toolbox.originOf(name)
  }

  do {
    const waiting = await calls.run(due)
    if (waiting.forUser.length > 0 || waiting.forPage.length > 0) return waiting
    if (summary.steps === limits.steps) {
      const message = `The run stopped at its limit of ${limits.steps} model steps.`
      throw new RunError('step_limit', message)
    }
    await (summary.steps === 0 ? firstCheck : meter?.check())
    summary.steps++
    due = (await conversation.ask({ tools, instructions, onCall })).map((call) => ({ call }))
  } while (due.length > 0)
  return { forUser: [], forPage: [] }
}
