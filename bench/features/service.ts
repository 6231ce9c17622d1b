import assert from 'node:assert/strict'
import { createClient, type RunOptions } from '../../test/support/client.ts'
import { startMcpServer } from '../../test/support/mcp.ts'
import type { RunEvent } from '../../src/protocol/events.ts'
import { bundle } from '../bundle.ts'
import { startWorkerd } from '../workerd.ts'
import type { Api } from '../workload.ts'
import { startModel } from './model.ts'

const ADMIN_KEY = crypto.randomUUID()
export const ADMIN = { authorization: `Bearer ${ADMIN_KEY}` }

export type Service = Awaited<ReturnType<typeof startService>>

/** The Worker with its default limits, a model with a fallback, and one MCP server. */
export async function startService(api: Api, inspect = false) {
  const model = await startModel(api)
  const resources: Record<string, string | Record<string, unknown>> = {}
  const crm = await startMcpServer({
    cacheHint: { ttlMs: 3_600_000, cacheScope: 'public' },
    resources,
    tools: {
      read: { run: () => 'Read.' },
      write: { annotations: {}, run: () => 'Written.' },
      chart: { _meta: { ui: { resourceUri: 'ui://chart' } } },
    },
  })
  const variables = {
    MODEL: 'scripted',
    MODEL_API: api,
    MODEL_BASE_URL: model.url,
    MODEL_FALLBACKS: [{ name: 'spare', baseUrl: model.url, api }],
    MODEL_CONTEXT: '*',
    MCP_SERVERS: { crm: { url: crm.url, apps: true } },
    ADMIN_KEY,
  }
  const code = await bundle('features/worker/index.ts', inspect ? false : undefined)
  const workerd = await startWorkerd(code, variables, inspect)
  const client = createClient(workerd.url)

  /** The body of a reply that must be a success. With `json`, the request is a POST by default. */
  async function request(
    path: string,
    init: { method?: string; json?: object; headers?: Record<string, string> } = {},
  ) {
    const { json, method = json ? 'POST' : 'GET' } = init
    const headers = { 'content-type': 'application/json', ...init.headers }
    const response = await client.request(path, { method, headers, body: JSON.stringify(json) })
    const text = await response.text()
    assert(response.ok, `${path}: ${text}`)
    return text
  }

  /** Makes a run, in a thread by default, in which the model first gives these replies. */
  async function run(options: RunOptions, ...script: typeof model.script) {
    model.script = script
    crm.reset()
    const stream = await client.open({ route: 'threads', ...options })
    const events = await stream.drain()
    const last = events.at(-1)
    assert(last?.type === 'RUN_FINISHED', JSON.stringify(last))
    assert.equal(model.script.length, 0)
    const ofType = <Type extends RunEvent['type']>(type: Type) =>
      events.filter((event): event is RunEvent & { type: Type } => event.type === type)
    const results = ofType('TOOL_CALL_RESULT')
    for (const { metadata, content } of results) assert(!metadata?.error, String(content))
    return { ofType, ids: stream.ids, results, outcome: last.outcome }
  }

  async function close() {
    workerd.stop()
    await Promise.all([model.close(), crm.close()])
  }

  return { workerd, model, crm, resources, request, run, follow: client.follow, close }
}
