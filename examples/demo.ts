import { randomUUID } from 'node:crypto'
import { toNodeHandler } from '@modelcontextprotocol/node'
import { startWorker } from '../scripts/local-worker.ts'
import { serve } from '../scripts/serve.ts'
import type { LocalServer } from '../scripts/serve.ts'
import { endpointFields, locate } from '../src/config/endpoint.ts'
import type { DemoConfig, ModelRequest, Report, ToolCallRequest } from './api.ts'
import { createAssessmentsHandler } from './assessments-server.ts'
import { createAssessments } from './assessments.ts'
import { startNotesServer } from './oauth-server.ts'
import { createPageServer } from './page-server.ts'
import { createRecorder } from './recorder.ts'
import { PROMPTS } from './script.ts'
import { scriptedModel } from './scripted-model.ts'
import { startTap } from './tap.ts'

export interface DemoOptions {
  /** Of the Worker, and of the page. Any free port by default. */
  port?: number
  pagePort?: number
  /** Override the Worker's settings. With a `MODEL`, the scripted one is not used. */
  vars?: Record<string, unknown>
  onLog?: (line: string) => void
}

const SYSTEM_PROMPT =
  'You help with vendor security assessments. Your tools act on the assessment that the user has open. Be brief.'

export async function startDemo({ port, pagePort, vars = {}, onLog = () => {} }: DemoOptions = {}) {
  const started: LocalServer[] = []
  const close = async () => void (await Promise.all(started.map((part) => part.close())))
  /** Returns the address of a part, or closes the others if it cannot start. */
  async function add(starting: Promise<LocalServer>): Promise<string> {
    try {
      started.push(await starting)
      return (await starting).url
    } catch (error) {
      await close()
      throw error
    }
  }

  const assessments = createAssessments()
  const recorder = createRecorder()
  const page = await createPageServer({
    'GET /api/config': () => config,
    'GET /api/assessments': () => assessments,
    'GET /api/received': (query) => recorder.read(query.get('thread')),
    'DELETE /api/received': recorder.clear,
  })
  const pageUrl = await add(serve(page, pagePort))

  const key = randomUUID()
  const mcpUrl = await add(serve(toNodeHandler(createAssessmentsHandler(assessments, key))))
  const mcpTap = startTap<ToolCallRequest>(new URL('/mcp', mcpUrl), (body) => {
    if (body.method === 'tools/call') recorder.onToolCall(body)
  })
  const server = {
    url: await add(mcpTap),
    headers: { Authorization: 'Bearer ${ASSESSMENTS_KEY}' },
    apps: true,
  }

  const notes = {
    url: `${await add(startNotesServer())}/mcp`,
    auth: 'oauth',
    description: "The user's private notes",
    metadata: { allow: [] },
  }

  const scripted = !vars.MODEL
  const model = scripted ? 'scripted' : String(vars.MODEL)
  const modelUrl = scripted ? await add(serve(scriptedModel)) : vars.MODEL_BASE_URL
  const target = requestUrlOf(modelUrl, scripted ? undefined : vars.MODEL_API)
  // A bad address goes to the Worker as it is, which says what is wrong with it.
  const MODEL_BASE_URL = target
    ? await add(
        startTap<ModelRequest>(target, (body, headers) =>
          recorder.onModelRequest(body, headers.traceparent),
        ),
      )
    : modelUrl

  const settings = {
    AUTH: 'none',
    ALLOWED_ORIGINS: [pageUrl, pageUrl.replace('127.0.0.1', 'localhost')],
    SYSTEM_PROMPT,
    MCP_SERVERS: { assessments: server, notes },
    TOKEN_KEY: randomUUID(),
    ASSESSMENTS_KEY: key,
    ...vars,
    MODEL: model,
    MODEL_BASE_URL,
    ...(scripted && { MODEL_API: 'chat-completions' }),
  }
  async function LEDGER(request: { json(): Promise<unknown> }) {
    recorder.onReport((await request.json()) as Report)
    return new Response()
  }
  const workerUrl = await add(
    startWorker({
      entry: 'examples/worker/index.ts',
      port,
      vars: settings,
      serviceBindings: { LEDGER },
      onLog,
    }),
  )
  const config: DemoConfig = { workerUrl, model, scripted, prompts: PROMPTS }
  return { ...config, pageUrl, close }
}

/** The whole URL, since the tap hides the host from which the Worker would tell the API. */
function requestUrlOf(baseUrl: unknown, api: unknown): URL | undefined {
  const url = endpointFields.baseUrl.safeParse(baseUrl).data
  return url && new URL(locate(url, endpointFields.api.safeParse(api || undefined).data).url)
}
