import assert from 'node:assert/strict'
import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { setImmediate, setTimeout as sleep } from 'node:timers/promises'
import { toNodeHandler } from '@modelcontextprotocol/node'
import type { Job } from '../job.ts'
import type { Workload } from '../workload.ts'
import { serverNames } from './catalog.ts'
import { FORMATS } from './formats.ts'
import { JWKS } from './identity.ts'
import { ACCESS_TOKEN, ISSUER_ROUTES } from './issuer.ts'
import { mcpServer } from './mcp.ts'
import { serveModel } from './model.ts'

export type Upstream = Awaited<ReturnType<typeof startUpstream>>
type Route = (request: IncomingMessage, response: ServerResponse) => Promise<void>

const CREDENTIALS = {
  header: { headers: { Authorization: `Bearer ${ACCESS_TOKEN}` } },
  oauth: { auth: 'oauth', oauth: { clientId: 'bench' }, metadata: { allow: '*' } },
}

/** Serves the model, the MCP servers and a key set on loopback. */
export async function startUpstream(workload: Workload) {
  let jobs = new Map<unknown, Job>()
  let latencyMs = 0
  const findJob = (id: unknown) => jobs.get(id) ?? assert.fail(`No such job: ${id}`)

  // The server works during the delay, so its own speed is not charged to the contestant.
  // It first lets in the requests that came with this one, or their delays would start late.
  const distant = (handle: (request: Request) => Promise<Response>): Route =>
    toNodeHandler({
      async fetch(request) {
        const reply = setImmediate(request).then(handle)
        return (await Promise.all([reply, sleep(latencyMs)]))[0]
      },
    })

  const names = serverNames(workload)
  const routes = new Map<unknown, Route>([
    [
      `/v1${FORMATS[workload.api].path}`,
      (request, response) => serveModel(workload.api, request, response, findJob),
    ],
    ...Object.entries(ISSUER_ROUTES).map(([path, handle]) => [path, distant(handle)] as const),
    ['/jwks', distant(async () => Response.json(JWKS))],
    ...names.map((name) => [`/${name}`, distant(mcpServer(name, workload, findJob))] as const),
  ])

  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    try {
      // A client looks for a server's own metadata first, and then for that of its origin.
      if (request.url?.startsWith('/.well-known/') && !routes.has(request.url))
        return void response.writeHead(404).end()
      const route = routes.get(request.url) ?? assert.fail(`No such route: ${request.url}`)
      await route(request, response)
    } catch (error) {
      console.error(error)
      response.destroy()
    }
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`

  const credentials = workload.credentials && CREDENTIALS[workload.credentials]
  return {
    modelUrl: `${origin}/v1`,
    jwksUrl: `${origin}/jwks`,
    servers: Object.fromEntries(
      names.map((name) => [name, { url: `${origin}/${name}`, ...credentials }]),
    ),
    /** Makes these the jobs that are answered. */
    expect(next: Job[]) {
      jobs = new Map(next.map((job) => [job.id, job]))
      latencyMs = next[0]!.workload.latencyMs
    },
    close() {
      server.close().closeAllConnections()
    },
  }
}
