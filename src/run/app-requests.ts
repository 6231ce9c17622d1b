// What an app needs between runs: its view, and the calls that need not wait for the user.
import type { AppReply } from '../protocol/apps.ts'
import type { RunEvent, ToolResultEvent } from '../protocol/events.ts'
import { modelToolName } from '../tools/names.ts'
import type { ViewResource } from '../tools/source.ts'
import { ignore } from '../util/async.ts'
import { CallError, Refusal, RunError } from '../util/errors.ts'
import { makeAppCall } from './app-calls.ts'
import { applyBeforeRun } from './before-run.ts'
import type { CallOfApp } from './calls.ts'
import { Hooks } from './hooks.ts'
import type { PausedCall } from './pause.ts'
import { reporter } from './report.ts'
import type { CallerRequest } from './request.ts'
import { RunSummary } from './summary.ts'
import { ToolRuntime, type ToolHost, type ToolJob } from './tool-runtime.ts'

/** Reads a view from its server, with the caller's `_meta`. Throws a `Refusal` if it cannot. */
export async function loadView(
  request: CallerRequest,
  { serverId, resourceUri }: { serverId: string; resourceUri: string },
  host: ToolHost,
): Promise<ViewResource> {
  const { tools, signal, report } = await prepare({ request, app: serverId, turnId: '' }, host)
  try {
    await tools.toolbox.open([modelToolName(serverId, 'view')])
    const { onRead } = tools.budget.meter('')
    const observer = { signal, stepId: '', onRead, onSend: ignore, onProgress: ignore }
    const view = await tools.toolbox.loadView(serverId, resourceUri, observer)
    if (view) return view
    throw new Refusal(404, 'not_found', 'No tool that is available to this caller has that view.')
  } catch (error) {
    if (!(error instanceof CallError)) throw error
    // A server's words may quote metadata, and a refusal is logged.
    report(error)
    throw new Refusal(502, 'app_unavailable', `The view could not be read (${error.code}).`)
  } finally {
    tools.finish()
  }
}

/** Makes a view's call, unless it has to wait for the user. Nothing of it is stored. */
export async function answerApp(
  request: CallerRequest,
  call: CallOfApp & Pick<ToolJob, 'turnId'>,
  host: ToolHost,
): Promise<AppReply> {
  const { tools, emit, results } = await prepare(
    { request, app: call.app, turnId: call.turnId },
    host,
  )
  let paused: PausedCall[] = []
  try {
    paused = (await makeAppCall(call, tools, emit)).forUser
  } catch (error) {
    throw error instanceof RunError ? new Refusal(502, 'app_unavailable', error.message) : error
  } finally {
    tools.finish({ calls: paused })
  }
  if (paused.length > 0) return { needsRun: true }
  const { content, metadata: { error, structured, userContent } = {} } = results[0]!
  return { content, metadata: { error, structured, userContent } }
}

async function prepare(job: Pick<ToolJob, 'request' | 'app' | 'turnId'>, host: ToolHost) {
  const { request } = job
  const { threadId, runId } = request
  // An operator who refuses a user's runs means their views too.
  await applyBeforeRun(host, { ...request, resume: [] }, [])
  const settings = await host.config.settingsFor(request.user)
  const controller = new AbortController()
  const results: ToolResultEvent[] = []
  const report = reporter(host.config, host, { threadId, runId })
  function emit(event: RunEvent) {
    tools.observe(event)
    if (event.type === 'TOOL_CALL_RESULT') results.push(event)
  }
  const tools = new ToolRuntime(
    { ...job, settings, pause: undefined, resumed: [], scope: '' },
    { host, controller, summary: new RunSummary(), hooks: new Hooks(host, request), emit, report },
  )
  return { tools, emit, report, results, signal: controller.signal }
}
