// A view's calls take the path of the model's, and end there: the model is not asked about them.
import type { RunEvent } from '../protocol/events.ts'
import { modelToolName } from '../tools/names.ts'
import type { PlannedCall } from '../tools/toolbox.ts'
import type { CallOfApp, Waiting } from './calls.ts'
import type { ToolRuntime } from './tool-runtime.ts'

/** Announces a view's call as a step of its own, and makes it. */
export async function makeAppCall(
  { app, tool, args }: CallOfApp,
  { toolbox, calls }: ToolRuntime,
  emit: (event: RunEvent) => void,
): Promise<Waiting> {
  const name = modelToolName(app, tool)
  const toolCallId = `app_${crypto.randomUUID().replaceAll('-', '')}`
  const call = { id: toolCallId, name, arguments: JSON.stringify(args), app }
  await toolbox.open([name])
  const origin = toolbox.originOf(name, app) ?? { server: app, tool }
  emit({
    type: 'TOOL_CALL_START',
    toolCallId,
    toolCallName: name,
    parentMessageId: crypto.randomUUID(),
    metadata: { ...origin, fromApp: true },
  })
  emit({ type: 'TOOL_CALL_ARGS', toolCallId, delta: call.arguments })
  emit({ type: 'TOOL_CALL_END', toolCallId })
  return calls.run([{ call }])
}

/** Goes on with a view's call once the user has answered. */
export async function resumeAppCall(
  resumed: PlannedCall[],
  { toolbox, calls }: ToolRuntime,
): Promise<Waiting> {
  await toolbox.open(resumed.map(({ call }) => call.name))
  return calls.run(resumed)
}
