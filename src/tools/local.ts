import type { LocalTool, LocalToolContext } from '../config/hooks.ts'
import { unlessAborted } from '../util/async.ts'
import { CallError, ToolError } from '../util/errors.ts'
import { toPlainJson } from '../util/exact-json.ts'
import { faultIn } from './form-schema.ts'
import type { Policy } from './policy.ts'
import type { CallOutcome, Invocation, ToolSource } from './source.ts'

/** The name that stands where an MCP tool has its server's. */
const SERVER = 'local'
const POLICY: Policy = { name: SERVER, tools: {}, metadata: {}, approval: 'writes' }

/** The tools of the `tools` option, which run in the Worker. */
export function localSource(tools: Record<string, LocalTool>, toolSeconds: number): ToolSource {
  return {
    policy: POLICY,
    list: async () =>
      Object.entries(tools).map(([name, tool]) => ({
        definition: { name, description: tool.description, inputSchema: tool.inputSchema },
        origin: { server: SERVER, tool: name, readOnly: tool.readOnly === true },
        call: (invocation) => callLocal(tool, invocation, toolSeconds),
      })),
  }
}

async function callLocal(
  tool: LocalTool,
  invocation: Invocation,
  toolSeconds: number,
): Promise<CallOutcome> {
  // Through JSON, so that a long integer is judged as a number.
  const fault = faultIn(tool.inputSchema, JSON.parse(JSON.stringify(invocation.args)))
  if (fault) {
    const message = `The arguments do not fit the tool's schema: ${fault}. Nothing ran; try again.`
    throw new CallError('invalid_arguments', message)
  }

  const deadline = new AbortController()
  const signal = AbortSignal.any([invocation.signal, deadline.signal])
  const context: LocalToolContext = { ...invocation.context(), signal }
  invocation.onSend()
  const timer = setTimeout(() => deadline.abort(), toolSeconds * 1000)
  let value: unknown
  let content: string
  try {
    value = await unlessAborted(
      Promise.try(() => tool.execute(invocation.args, context)),
      signal,
    )
    content = typeof value === 'string' ? value : (JSON.stringify(value) ?? 'Done.')
  } catch (cause) {
    if (deadline.signal.aborted) {
      throw new CallError('tool_timeout', 'The tool did not answer in time. It may have run.')
    }
    if (cause instanceof ToolError) throw new CallError('tool_error', cause.message)
    // Its message could quote metadata, so only `onError` gets it.
    throw new CallError('tool_error', 'The tool failed. It may have done part of its work.', {
      cause,
    })
  } finally {
    clearTimeout(timer)
  }
  const isData = typeof value === 'object' && value !== null
  // Data is held twice: as text for the model, and as it is for the client.
  invocation.onRead(content.length * (isData ? 2 : 1))
  return { type: 'result', content, structured: isData ? toPlainJson(value) : undefined }
}
