import { setImmediate as nextTurn } from 'node:timers/promises'
import { afterAll, beforeEach, onTestFinished, TestRunner } from 'vitest'
import { startWorker } from '../../scripts/local-worker.ts'
import type { WorkerOptions } from '../../scripts/local-worker.ts'
import { createClient } from './client.ts'
import { startMcpServer } from './mcp.ts'
import type { McpOptions } from './mcp.ts'
import { startModel } from './model.ts'
import type { Script } from './model.ts'

export interface StackOptions<Name extends string> extends Omit<WorkerOptions, 'onLog'> {
  script?: Script
  /** MCP servers to start, by name. `settings` go beside the `url` in `MCP_SERVERS`. */
  servers?: Record<Name, McpOptions & { settings?: object }>
}

/**
 * Starts a scripted model, MCP servers, and a Worker with `AUTH=none` and no rate limit.
 * `vars` override the settings, and `undefined` unsets one.
 *
 * In a test, the stack lasts for that test. At the top of a file or in an async `describe`, its
 * tests share the stack, which is reset before each. It cannot be started in a hook.
 */
export async function startStack<Name extends string = never>(options: StackOptions<Name> = {}) {
  const { script, servers: wanted = {}, ...workerOptions } = options
  const model = closeAfterwards(await startModel(script))
  const servers = {} as Record<Name, Awaited<ReturnType<typeof startMcpServer>>>
  const MCP_SERVERS: Record<string, object> = {}
  for (const [name, server] of Object.entries<McpOptions & { settings?: object }>(wanted)) {
    servers[name as Name] = closeAfterwards(await startMcpServer(server))
    MCP_SERVERS[name] = { url: servers[name as Name].url, ...server.settings }
  }
  const upstreams = [model, ...Object.values<(typeof servers)[Name]>(servers)]

  const logs: string[] = []
  const settings = { AUTH: 'none', MODEL: 'scripted', MODEL_BASE_URL: model.url, MCP_SERVERS }
  const launch = (changes: WorkerOptions = {}) =>
    startWorker({
      rateLimit: false,
      ...workerOptions,
      ...changes,
      vars: { ...settings, MODEL_API_KEY: 'test-model-key', ...options.vars, ...changes.vars },
      onLog: (line) => logs.push(line),
    })
  let worker = await launch()
  closeAfterwards({ close: () => worker.close() })

  /** Forgets what was recorded. The Worker keeps its caches, such as tool lists. */
  function reset() {
    for (const upstream of upstreams) upstream.reset()
    logs.length = 0
  }
  if (!TestRunner.getCurrentTest()) {
    beforeEach(async () => {
      // A round trip lets the last test's log lines arrive, which would otherwise count for this one.
      await fetch(`${worker.url}/health`, { method: 'HEAD' }).catch(() => {})
      await nextTurn()
      reset()
    })
  }

  return {
    ...createClient(worker.url),
    url: worker.url,
    get miniflare() {
      return worker.miniflare
    },
    model,
    servers,
    /** The Worker's console lines. They arrive a little after the reply: use `expect.poll`. */
    logs,
    reset,
    /** Every request that the model or an MCP server got. */
    upstreamRequests: () => upstreams.flatMap((upstream): object[] => upstream.requests),
    /** Kills the Worker and starts another at its address. Set `persist` to keep its storage. */
    async restart(changes?: WorkerOptions) {
      const port = Number(new URL(worker.url).port)
      await worker.close()
      worker = await launch({ ...changes, port })
    },
  }
}

/** Closes something after the current test or, outside of one, after the file or `describe`. */
export function closeAfterwards<T extends { close(): unknown }>(resource: T): T {
  const after = TestRunner.getCurrentTest() ? onTestFinished : afterAll
  after(async () => void (await resource.close()))
  return resource
}
