import { setTimeout as sleep } from 'node:timers/promises'
import {
  createMcpHandler,
  fromJsonSchema,
  legacyStatelessFallback,
  McpServer,
  WebStandardStreamableHTTPServerTransport as Transport,
  type ServerOptions,
} from '@modelcontextprotocol/server'
import { toolResult, type Job } from '../job.ts'
import type { Workload } from '../workload.ts'
import { INPUT_SCHEMA, toolsOf } from './catalog.ts'

type Handler = (request: Request) => Promise<Response>

const inputSchema = fromJsonSchema<{ query: string }>(INPUT_SCHEMA)
const ONE_MINUTE = { ttlMs: 60_000, cacheScope: 'public' } as const

function withSessions(createServer: () => McpServer): Handler {
  const sessions = new Map<string, Transport>()
  return async (request) => {
    const open = sessions.get(request.headers.get('mcp-session-id') ?? '')
    if (open) return open.handleRequest(request)
    const transport: Transport = new Transport({
      sessionIdGenerator: () => crypto.randomUUID(),
      onsessioninitialized: (id) => void sessions.set(id, transport),
      onsessionclosed: (id) => void sessions.delete(id),
    })
    await createServer().connect(transport)
    return transport.handleRequest(request)
  }
}

/** An MCP server on the official SDK, of the workload's kind. */
export function mcpServer(
  name: string,
  workload: Workload,
  findJob: (id: unknown) => Job,
): Handler {
  const tools = toolsOf(name, workload)

  function createServer(options?: ServerOptions) {
    const server = new McpServer({ name, version: '1.0.0' }, options)
    for (const { name: tool, description } of tools) {
      const definition = { description, inputSchema, annotations: { readOnlyHint: true } }
      server.registerTool(tool, definition, async ({ query }, { mcpReq }) => {
        const job = findJob(query)
        job.calls.push({ name: tool, meta: mcpReq._meta })
        // The delay of the reply's headers runs alongside, so it has to be added here.
        await sleep(job.workload.latencyMs + job.workload.toolMs)
        return { content: [{ type: 'text', text: toolResult(job, tool) }] }
      })
    }
    return server
  }

  switch (workload.servers) {
    case 'sessionless':
      return legacyStatelessFallback(() => createServer())
    case 'session':
      return withSessions(createServer)
    case 'modern': {
      const cacheHints = { 'tools/list': ONE_MINUTE, 'server/discover': ONE_MINUTE }
      return createMcpHandler(() => createServer({ cacheHints })).fetch
    }
    case 'uncached':
      return createMcpHandler(() => createServer()).fetch
  }
}
