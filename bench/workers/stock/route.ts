// Hono, TanStack AI and the official MCP client, joined the obvious way.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import {
  chat,
  chatParamsFromRequest,
  maxIterations,
  toolDefinition,
  toServerSentEventsResponse,
  type AnyTextAdapter,
  type JSONSchema,
} from '@tanstack/ai'
import { Hono } from 'hono'
import { MAX_STEPS, serverUrls, type Env } from '../env.ts'

async function connect(url: string) {
  const client = new Client({ name: 'stock', version: '1.0.0' })
  await client.connect(new StreamableHTTPClientTransport(new URL(url)))
  const listed = await client.listTools()
  const tools = listed.tools.map(({ name, description = '', inputSchema }) =>
    toolDefinition({ name, description, inputSchema: inputSchema as JSONSchema }).server(
      async (input) => {
        const result = await client.callTool({ name, arguments: input as Record<string, unknown> })
        return result.content.map((part) => (part.type === 'text' ? part.text : '')).join('')
      },
    ),
  )
  return { client, tools }
}

export const agentRoute = (adapterFor: (env: Env) => AnyTextAdapter) =>
  new Hono<{ Bindings: Env }>().post('/agent', async ({ req, env }) => {
    const { messages, threadId, runId } = await chatParamsFromRequest(req.raw)
    const servers = await Promise.all(serverUrls(env).map(connect))
    const close = async () => void (await Promise.all(servers.map(({ client }) => client.close())))
    const stream = chat({
      adapter: adapterFor(env),
      messages,
      threadId,
      runId,
      tools: servers.flatMap(({ tools }) => tools),
      agentLoopStrategy: maxIterations(MAX_STEPS),
      middleware: [{ name: 'close-clients', onFinish: close, onAbort: close, onError: close }],
    })
    return toServerSentEventsResponse(stream)
  })
