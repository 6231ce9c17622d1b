import type { LocalTool, LocalToolContext } from '../config/hooks.ts'
import { unlessAborted } from '../util/async.ts'
import { CallError, ToolError } from '../util/errors.ts'
import { parseExactJson, toPlainJson } from '../util/exact-json.ts'
import { faultIn } from './form-schema.ts'
import { LOCAL_SERVER } from './names.ts'
import type { Policy } from './policy.ts'
import type { CallOutcome, Invocation, ToolSource } from './source.ts'

const POLICY: Policy = { name: LOCAL_SERVER, tools: {}, metadata: {}, approval: 'writes' }

/** The tools of the `tools` option, which run in the Worker. */
export function localSource(tools: Record<string, LocalTool>, toolSeconds: number): ToolSource {
  return {
    policy: POLICY,
    list: async () =>
      Object.entries(tools).map(([name, tool]) => ({
        definition: { name, description: tool.description, inputSchema: tool.inputSchema },
        origin: { server: LOCAL_SERVER, tool: name, readOnly: tool.readOnly === true },
        call: (invocation) => callLocal(tool, invocation, toolSeconds),
      })),
  }
}

async function callLocal(
  tool: LocalTool,
  invocation: Invocation,
  toolSeconds: number,
): Promise<CallOutcome> {
  checkArguments(tool.inputSchema, invocation.args)
  const deadline = new AbortController()
  const signal = AbortSignal.any([invocation.signal, deadline.signal])
  const context: LocalToolContext = { ...invocation.context(), signal }
  invocation.onSend()
  const timer = setTimeout(() => deadline.abort(), toolSeconds * 1000)
  let value: unknown
  let content: string
  try {
    const running = Promise.try(() => tool.execute(invocation.args, context))
    value = await unlessAborted(running, signal)
    content = typeof value === 'string' ? value : (JSON.stringify(value, bigIntAsText) ?? 'Done.')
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
  const structured = typeof value === 'object' ? toPlainJson(parseExactJson(content)) : undefined
  // Data is held twice: as text for the model, and as it is for the client.
  invocation.onRead(content.length * (structured ? 2 : 1))
  return { type: 'result', content, structured: structured ?? undefined }
}

/** A local tool relies on this check, so it does not run without it. */
function checkArguments(inputSchema: LocalTool['inputSchema'], given: Invocation['args']): void {
  let fault
  try {
    // A long integer must be judged as a number, and the validator writes to the schema.
    const [schema, args] = JSON.parse(JSON.stringify([inputSchema, given]))
    fault = faultIn(schema, args)
  } catch (cause) {
    throw new CallError('not_run', "The tool's inputSchema is invalid, so it did not run.", {
      cause,
    })
  }
  if (!fault) return
  const message = `The arguments do not fit the tool's schema: ${fault}. Nothing ran; try again.`
  throw new CallError('invalid_arguments', message)
}

/** Database drivers return these, and `JSON.stringify` throws on them. */
function bigIntAsText(_key: string, value: unknown): unknown {
  return typeof value === 'bigint' ? String(value) : value
}
