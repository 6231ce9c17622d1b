import { randomUUID } from 'node:crypto'
import { readFile, rename, writeFile } from 'node:fs/promises'
import { basename, join, relative, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { convertV4MiniflareOptions, Miniflare } from 'miniflare'
import type { V4WorkerOptions } from 'miniflare'
import { bundleWorker, ROOT } from './bundle-worker.ts'

export interface WorkerOptions {
  /** Variables and secrets: strings, or objects as a TOML table would give. */
  vars?: Record<string, unknown>
  /** Another entry than src/worker.ts, as a URL or a path from the project's root. */
  entry?: string | URL
  serviceBindings?: V4WorkerOptions['serviceBindings']
  /** Whether to bind wrangler.toml's rate limit. On by default. */
  rateLimit?: boolean
  /** A folder for the Durable Objects. Without one, they go when the Worker closes. */
  persist?: string
  port?: number
  /** Gets each line that the Worker writes to its console. */
  onLog?: (line: string) => void
  /** Adds workerd's own reports to the lines, uncaught errors among them. */
  verbose?: boolean
}

export interface LocalWorker {
  url: string
  miniflare: Miniflare
  close(): Promise<void>
}

/** Starts the Worker in workerd on loopback, with the bindings of wrangler.toml. */
export async function startWorker(options: WorkerOptions = {}): Promise<LocalWorker> {
  const { entry = 'src/worker.ts', rateLimit = true, onLog = console.log } = options
  const path = entry instanceof URL ? fileURLToPath(entry) : resolve(ROOT, entry)
  const [contents, { ratelimits, ...config }] = await Promise.all([
    cached(relative(ROOT, path), () => bundleWorker(path)),
    cached('wrangler.toml', readWranglerConfig),
  ])
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({
      ...config,
      name: 'backchannel',
      modulesRoot: ROOT,
      modules: [{ type: 'ESModule', path: join(ROOT, `${basename(path, '.ts')}.js`), contents }],
      bindings: JSON.parse(JSON.stringify(options.vars ?? {})),
      serviceBindings: options.serviceBindings,
      ratelimits: rateLimit ? ratelimits : undefined,
      resourcePersistencePath: options.persist,
      handleStructuredLogs: ({ message }) => onLog(message),
      verbose: options.verbose,
      cf: false,
      host: '127.0.0.1',
      port: options.port ?? 0,
    }),
  )
  const close = () => miniflare.dispose()
  try {
    return { url: (await miniflare.ready).origin, miniflare, close }
  } catch (error) {
    await close().catch(() => {})
    throw error
  }
}

async function readWranglerConfig() {
  const wrangler = await import('wrangler')
  const { workerOptions } = wrangler.unstable_getMiniflareWorkerOptions(join(ROOT, 'wrangler.toml'))
  const { compatibilityDate, compatibilityFlags, durableObjects, ratelimits } =
    workerOptions as V4WorkerOptions
  return { compatibilityDate, compatibilityFlags, durableObjects, ratelimits }
}

/** The processes of one test run share their builds through the folder in WORKER_BUILD_CACHE. */
async function cached<T>(name: string, make: () => Promise<T>): Promise<T> {
  const folder = process.env.WORKER_BUILD_CACHE
  if (!folder) return make()
  const file = join(folder, encodeURIComponent(name))
  const saved = await readFile(file, 'utf8').catch(() => undefined)
  if (saved) return JSON.parse(saved)
  const value = await make()
  // Renamed into place, so that no other process reads half a file.
  const draft = join(folder, randomUUID())
  await writeFile(draft, JSON.stringify(value))
  await rename(draft, file)
  return value
}
