import assert from 'node:assert/strict'
import type { IncomingMessage, ServerResponse } from 'node:http'
import { json } from 'node:stream/consumers'
import { toNodeHandler } from '@modelcontextprotocol/node'
import { createMcpHandler, Server } from '@modelcontextprotocol/server'
import { serve } from '../../scripts/serve.ts'
import type { Catalog } from '../catalogs/index.ts'
import { chatCompletion } from '../upstream/formats.ts'
import { createPromptCache, type Usage } from './prompt-cache.ts'

export const RESULT = 'A line of the result. '.repeat(90)

export interface Prompt {
  tools: { function: { name: string } }[]
  messages: { role: string; content: unknown }[]
}

/** What the model does at a step: it answers, or calls a tool. */
export type Script = (prompt: Prompt) => string | { name: string; args: object }

/** Serves a catalog's servers, and a model that plays a script and keeps the bill. */
export async function startUpstream(catalog: Catalog, script: Script) {
  const charge = createPromptCache()
  const usages: Usage[] = []
  const calls: string[] = []

  async function model(request: IncomingMessage, response: ServerResponse) {
    const { tools = [], messages } = (await json(request)) as Prompt
    const id = `call_${usages.push(charge([...tools, ...messages]))}`
    const step = script({ tools, messages })
    const { tokens, after } =
      typeof step === 'string'
        ? chatCompletion([{ content: step }], 'stop')
        : chatCompletion([callDelta(id, step.name, step.args)], 'tool_calls')
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(tokens.join('') + after)
  }

  function mcpServer(name: string) {
    const server = new Server({ name, version: '1.0.0' }, { capabilities: { tools: {} } })
    // A scripted result would not fit a tool's output schema, which no model is sent.
    const tools = catalog[name]!.map((tool) => ({ ...tool, outputSchema: undefined }))
    server.setRequestHandler('tools/list', () => ({ tools }))
    server.setRequestHandler('tools/call', ({ params }) => {
      calls.push(`${name} ${params.name}`)
      return { content: [{ type: 'text', text: RESULT }] }
    })
    return server
  }

  const names = Object.keys(catalog)
  const routes = new Map<unknown, typeof model>([
    ['/chat/completions', model],
    ...names.map(
      (name) => [`/${name}`, toNodeHandler(createMcpHandler(() => mcpServer(name)))] as const,
    ),
  ])
  const { url, close } = await serve((request, response) => {
    const route = routes.get(request.url) ?? assert.fail(`No such route: ${request.url}`)
    return route(request, response)
  })
  const servers = Object.fromEntries(names.map((name) => [name, { url: `${url}/${name}` }]))
  return { modelUrl: url, servers, usages, calls, close }
}

function callDelta(id: string, name: string, args: object) {
  const call = { name, arguments: JSON.stringify(args) }
  return { tool_calls: [{ index: 0, id, type: 'function', function: call }] }
}
