import { randomUUID } from 'node:crypto'
import type { ServerResponse } from 'node:http'
import type { RunOptions } from '../support/client.ts'
import * as support from '../support/index.ts'
import type { McpOptions, McpRequest } from '../support/mcp.ts'
import type { Script } from '../support/model.ts'

export const KINDS_AND_ROUTES = support.MCP_KINDS.flatMap((kind) =>
  support.ROUTES.map((route) => ({ kind, route })),
)

/** Calls the tools that the prompt lists, side by side, and then says "Done." */
const callAsPrompted: Script = (request) => {
  const calls = JSON.parse(String(request.prompt))
  return request.step === 0 && calls.length > 0 ? calls : 'Done.'
}

type Call = string | { call: string; args?: unknown }
type Servers = Record<string, { url: string; settings?: object }>

/** One Worker for a file's tests, each of which brings its own servers. */
export async function startRig(limits: object = {}, worker = 'rig.worker.ts') {
  const entry = new URL(worker, import.meta.url)
  // Only a test of the discovery limit should meet it, however slow the machine.
  const LIMITS = { discoverySeconds: 30, ...limits }
  const vars = { LIMITS, AUTH: undefined, TOKEN_KEY: 'k'.repeat(32) }
  const stack = await support.startStack({ entry, script: callAsPrompted, vars })

  function connect(servers: Servers, defaults: RunOptions = {}) {
    // A port may be used again, and what the Worker knows of a server is kept by URL.
    const unique = `?${randomUUID()}`
    const entries = Object.entries(servers).map(([name, { url, settings }]) => [
      name,
      { url: url + unique, ...settings },
    ])
    const headers = { 'x-servers': JSON.stringify(Object.fromEntries(entries)) }
    const client = support.createClient(stack.url, headers)
    const threads: string[] = []
    function input(calls: Call[], options?: RunOptions) {
      const prompt = JSON.stringify(
        calls.map((call) => (typeof call === 'string' ? { call } : call)),
      )
      const run = { prompt, threadId: randomUUID() as string, ...defaults, ...options }
      if (run.route === 'threads') threads.push(run.threadId)
      return run
    }
    return {
      run: (calls: Call[] = [], options?: RunOptions) => client.run(input(calls, options)),
      /** For tests that write their own script, or keep a chat going. */
      client,
      /** A thread keeps its sessions until it is idle or erased. */
      eraseThreads: () =>
        Promise.all(threads.map((id) => client.request(`/threads/${id}`, { method: 'DELETE' }))),
      status: async () => (await client.request('/status')).json(),
      /** Starts a run, and returns how to stop it: by hanging up, or by the thread's route. */
      async start(calls: Call[] = []) {
        const threadId = randomUUID()
        const stream = await client.open(input(calls, { threadId }))
        return defaults.route === 'threads'
          ? () => client.request(`/threads/${threadId}/stop`, { method: 'POST' })
          : stream.hangUp
      },
    }
  }

  /** A new server named `s`, and a client whose runs use it. */
  async function withServer(options: McpOptions & { settings?: object } & RunOptions = {}) {
    const server = await newServer(options)
    const { settings, route } = options
    return { server, ...connect({ s: { url: server.url, settings } }, { route }) }
  }

  return { stack, model: stack.model, connect, withServer }
}

export async function newServer(options?: McpOptions) {
  return support.closeAfterwards(await support.startMcpServer(options))
}

type Responder = (response: ServerResponse, id: unknown, request: McpRequest) => unknown

/** A fault that takes over the requests of one JSON-RPC method. */
export function on(method: string, respond: Responder): McpOptions['fault'] {
  return (request, response) => {
    if (request.body?.method !== method) return false
    void respond(response, request.body.id, request)
    return true
  }
}

/** A fault that answers with this status, to one JSON-RPC method and only so many times. */
export function failing(method: string, status: number, times = Infinity): McpOptions['fault'] {
  return ({ body }, response) =>
    body?.method === method && times-- > 0 && Boolean(response.writeHead(status).end())
}

export const asJson = (response: ServerResponse, status = 200) =>
  response.writeHead(status, { 'content-type': 'application/json' })

export const asEvents = (response: ServerResponse) =>
  response.writeHead(200, { 'content-type': 'text/event-stream' })

export const event = (message: string) => `data: ${message}\n\n`

/** An answer that is valid in either era. */
export const answer = (id: unknown, result: object) =>
  JSON.stringify({ jsonrpc: '2.0', id, result: { resultType: 'complete', ...result } })

export const text = (value: string) => ({ type: 'text', text: value })

/** Answers with a result that an SDK would refuse to send. */
export const resultOf = (method: string, result: object) =>
  on(method, (response, id) => asJson(response).end(answer(id, result)))

/** Writes until the Worker hangs up, or far more has gone than it should take. */
export async function flood(response: ServerResponse, piece: string) {
  for (let sent = 0; sent < 64e6 && !response.destroyed; sent += piece.length) {
    await new Promise((written) => response.write(piece, written))
  }
}

export const never = () => new Promise<never>(() => {})
