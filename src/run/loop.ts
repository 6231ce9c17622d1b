import type { Limits } from '../config/limits.ts'
import type { ModelCall } from '../model/model.ts'
import type { PlannedCall, Toolbox } from '../tools/toolbox.ts'
import { ignore } from '../util/async.ts'
import { RunError } from '../util/errors.ts'
import type { CallRunner, Waiting } from './calls.ts'
import type { Conversation, Offer } from './conversation.ts'
import type { RunHost } from './host.ts'
import type { RunSummary } from './summary.ts'

export interface LoopContext extends Pick<RunHost, 'meter' | 'stored'> {
  limits: Limits
  conversation: Conversation
  toolbox: Toolbox
  calls: CallRunner
  summary: RunSummary
}

/**
 * Alternates tool calls and model steps, until the model is done or a call needs the client.
 * @param due Calls to make before the first step: those of a pause that has been answered.
 */
export async function runLoop(due: PlannedCall[], context: LoopContext): Promise<Waiting> {
  const { limits, conversation, toolbox, calls, meter, stored, summary } = context
  const offer: Offer = {
    tools: (history) => toolbox.definitions(history),
    instructions: () => toolbox.instructions(),
    onCall(name) {
      toolbox.prepare(name)
      return toolbox.originOf(name)
    },
  }
  const { confirming } = await openTools(toolbox, due)
  let hold: Promise<unknown> | undefined = stored ? Promise.all([stored, confirming]) : confirming
  // The run may be stopped before it waits for this.
  hold?.catch(ignore)

  async function ask(): Promise<ModelCall[]> {
    await meter?.check()
    const answer = await conversation.ask(offer, hold)
    hold = undefined
    // There is no answer after a wrong guess. The true tools are in place by now.
    return answer ?? ask()
  }

  do {
    const waiting = await calls.run(due)
    if (waiting.forUser.length > 0 || waiting.forPage.length > 0) return waiting
    if (summary.steps === limits.steps) {
      const message = `The run stopped at its limit of ${limits.steps} model steps.`
      throw new RunError('step_limit', message)
    }
    summary.steps++
    due = (await ask()).map((call) => ({ call }))
  } while (due.length > 0)
  return { forUser: [], forPage: [] }
}

/** The model may start from a guess at the tools, but a call needs the true list. */
async function openTools(toolbox: Toolbox, due: PlannedCall[]) {
  if (due.length === 0) return toolbox.openEarly()
  await toolbox.open(due.filter(({ approved }) => approved).map(({ call }) => call.name))
  return {}
}
