import type { IncomingHttpHeaders, ServerResponse } from 'node:http'
import { text } from 'node:stream/consumers'
import { serve } from '../../scripts/serve.ts'
import { hostLegacy, hostModern } from './mcp-hosts.ts'
import type { Handlers, RequestContext } from './mcp-hosts.ts'

type Fields = Record<string, unknown>

/** Keys beside `run` go into the tool list. A tool is read-only unless it has `annotations`. */
export interface TestTool extends Fields {
  /** Returns text or a whole result; "ok" by default. A throw becomes a JSON-RPC error. */
  run?(args: Fields, context: RequestContext): string | object | Promise<string | object>
}

export interface McpRequest {
  method: string
  path: string
  headers: IncomingHttpHeaders
  raw: string
  /** The JSON-RPC message of a POST. */
  body?: { id?: string | number; method?: string; params?: Fields & { _meta?: Fields } }
}

/** A `tools/call` or `resources/read` that reached its handler. */
export interface McpCall {
  /** The tool's name, or the resource's URI. */
  name: string
  arguments?: Fields
  /** As the SDK hands it over. `requests` has it as it was sent. */
  _meta?: Fields
  /** `_meta` without the protocol's own keys. */
  metadata: Fields
  sessionId?: string
  cancelled: boolean
}

export interface McpOptions {
  /** `modern` speaks only 2026-07-28, and `dual` earlier revisions too. The others run on the 1.x SDK. */
  kind?: (typeof MCP_KINDS)[number] | 'dual'
  /** By default, one tool: `lookup`. */
  tools?: Record<string, TestTool>
  /** By URI: a text, or the fields of its content. */
  resources?: Record<string, string | Fields>
  /** Tools on one page of the list. */
  pageSize?: number
  /** Of a modern server's tool list. The SDK's default allows no caching. */
  cacheHint?: { ttlMs?: number; cacheScope?: 'public' | 'private' }
  /** Sees each request first. Returns true to keep it from the SDK, having answered it or not. */
  fault?(request: McpRequest, response: ServerResponse): unknown
}

export const MCP_KINDS = ['modern', 'legacy-stateless', 'legacy-sessions'] as const

/** An MCP server on an official SDK. Assign to `tools` or `fault` to change what it does. */
export async function startMcpServer(options: McpOptions = {}) {
  const { kind = 'modern', tools = { lookup: {} }, resources, pageSize = Infinity } = options
  const requests: McpRequest[] = []
  const calls: McpCall[] = []
  const reads: McpCall[] = []

  const handlers: Handlers = {
    'tools/list'({ cursor }) {
      const all = Object.entries(mcp.tools).map(([name, { run: _run, ...definition }]) => ({
        name,
        inputSchema: { type: 'object' },
        annotations: { readOnlyHint: true },
        ...definition,
      }))
      const start = Number(cursor ?? 0)
      const end = start + pageSize
      return { tools: all.slice(start, end), ...(end < all.length && { nextCursor: `${end}` }) }
    },
    async 'tools/call'({ name = '', arguments: args }, context) {
      const call = { ...describeCall(name, context), arguments: args }
      const cancel = () => (call.cancelled = true)
      calls.push(call)
      context.signal.addEventListener('abort', cancel)
      try {
        const result = (await mcp.tools[name]?.run?.(args ?? {}, context)) ?? 'ok'
        return typeof result === 'string' ? { content: [{ type: 'text', text: result }] } : result
      } finally {
        context.signal.removeEventListener('abort', cancel)
      }
    },
  }
  if (resources) {
    handlers['resources/list'] = () => ({
      resources: Object.keys(resources).map((uri) => ({ uri, name: uri })),
    })
    handlers['resources/read'] = ({ uri = '' }, context) => {
      reads.push(describeCall(uri, context))
      if (!(uri in resources)) throw new Error('No such resource')
      const given = resources[uri]
      return { contents: [{ uri, ...(typeof given === 'string' ? { text: given } : given) }] }
    }
  }

  const host =
    kind === 'modern' || kind === 'dual'
      ? hostModern(handlers, kind === 'dual', options.cacheHint)
      : hostLegacy(handlers, kind === 'legacy-sessions')
  const server = await serve(async (incoming, response) => {
    const { method = '', url: path = '', headers } = incoming
    const raw = await text(incoming)
    const request = { method, path, headers, raw, body: raw ? JSON.parse(raw) : undefined }
    requests.push(request)
    if ((await mcp.fault?.(request, response)) === true) return
    await host.handle(incoming, response, raw ? JSON.parse(raw) : undefined)
  })

  const mcp = {
    url: `${server.url}/mcp`,
    tools,
    fault: options.fault,
    requests,
    calls,
    reads,
    /** The open sessions by id. Clear it to make the server forget them. */
    sessions: host.sessions,
    /** The requests with this JSON-RPC method, such as `notifications/cancelled`. */
    received: (method: string) => requests.filter(({ body }) => body?.method === method),
    /** Forgets what it recorded, and goes back to the first tools and fault. */
    reset() {
      requests.length = calls.length = reads.length = 0
      mcp.tools = tools
      mcp.fault = options.fault
    },
    close: server.close,
  }
  return mcp
}

function describeCall(name: string, { _meta, sessionId }: RequestContext): McpCall {
  const fields = Object.entries(_meta ?? {}).filter(
    ([key]) => key !== 'progressToken' && !key.startsWith('io.modelcontextprotocol/'),
  )
  return { name, _meta, metadata: Object.fromEntries(fields), sessionId, cancelled: false }
}
