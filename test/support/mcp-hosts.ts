import { randomUUID } from 'node:crypto'
import type { IncomingMessage, ServerResponse } from 'node:http'
import { toNodeHandler } from '@modelcontextprotocol/node'
import { Server as LegacyServer } from '@modelcontextprotocol/sdk/server/index.js'
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js'
import { createMcpHandler, Server } from '@modelcontextprotocol/server'
import type { CacheHint } from '@modelcontextprotocol/server'

type Fields = Record<string, unknown>

export interface RequestContext {
  _meta?: Fields
  /** Aborts when the request is cancelled. */
  signal: AbortSignal
  sessionId?: string
  /** On a modern server, what the retry after an `input_required` result brings. */
  inputResponses?: Fields
  requestState?: unknown
  progress(progress: number, total?: number, message?: string): Promise<void>
}

/** By JSON-RPC method, so that both SDKs serve the same code. */
export type Handlers = Record<
  string,
  (
    params: { cursor?: string; name?: string; uri?: string; arguments?: Fields },
    context: RequestContext,
  ) => object | Promise<object>
>

interface Host {
  sessions: Map<string, unknown>
  handle(request: IncomingMessage, response: ServerResponse, body: unknown): Promise<void>
}

const INFO = { name: 'test-server', version: '1.0.0' }

export function hostModern(handlers: Handlers, withLegacy: boolean, cacheHint?: CacheHint): Host {
  const createServer = () => {
    const server = new Server(INFO, {
      capabilities: capabilitiesOf(handlers),
      cacheHints: cacheHint && { 'tools/list': cacheHint, 'server/discover': cacheHint },
    })
    for (const [method, handler] of Object.entries(handlers)) {
      server.setRequestHandler(method as 'tools/call', async ({ params }, { mcpReq }) => {
        const { _meta, signal, inputResponses, notify } = mcpReq
        const progress = reportProgress(_meta, notify)
        const context = { _meta, signal, inputResponses, progress }
        return handler(params ?? {}, { ...context, requestState: mcpReq.requestState() }) as never
      })
    }
    return server
  }
  return {
    sessions: new Map(),
    handle: toNodeHandler(
      createMcpHandler(createServer, { legacy: withLegacy ? 'stateless' : 'reject' }),
    ),
  }
}

export function hostLegacy(handlers: Handlers, withSessions: boolean): Host {
  const sessions = new Map<string, StreamableHTTPServerTransport>()

  async function connect(response: ServerResponse) {
    const server = new LegacyServer(INFO, { capabilities: capabilitiesOf(handlers) })
    server.fallbackRequestHandler = async ({ method, params = {} }, extra) => {
      const handler = handlers[method]
      if (!handler) throw Object.assign(new Error('Method not found'), { code: -32_601 })
      const { _meta, signal, sessionId, sendNotification } = extra
      const progress = reportProgress(_meta, sendNotification)
      return handler(params as Fields, { _meta, signal, sessionId, progress }) as never
    }
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: withSessions ? randomUUID : undefined,
      onsessioninitialized: (id): void => void sessions.set(id, transport),
      onsessionclosed: (id) => void sessions.delete(id),
    })
    if (!withSessions) response.on('close', () => void server.close())
    await server.connect(transport)
    return transport
  }

  return {
    sessions,
    async handle(request, response, body) {
      if (!withSessions && request.method !== 'POST') return void response.writeHead(405).end()
      const id = request.headers['mcp-session-id']
      const transport = id ? sessions.get(String(id)) : await connect(response)
      if (transport) await transport.handleRequest(request, response, body)
      else response.writeHead(404).end()
    },
  }
}

function capabilitiesOf(handlers: Handlers) {
  return { tools: {}, ...('resources/list' in handlers && { resources: {} }) }
}

function reportProgress(
  _meta: Fields | undefined,
  notify: (notification: never) => Promise<void>,
): RequestContext['progress'] {
  return async (progress, total, message) => {
    if (_meta?.progressToken === undefined) return
    const params = { progressToken: _meta.progressToken, progress, total, message }
    await notify({ method: 'notifications/progress', params } as never)
  }
}
