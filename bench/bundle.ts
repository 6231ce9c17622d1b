import { execFile } from 'node:child_process'
import { existsSync, mkdtempSync, rmSync } from 'node:fs'
import { mkdtemp, readFile, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { promisify } from 'node:util'
import { gzipSync } from 'node:zlib'
import { unstable_readConfig as readConfig } from 'wrangler'
import { buildWidgetIfStale, ROOT } from '../scripts/bundle-worker.ts'

const run = promisify(execFile)

/** The product's wrangler.toml, whose compatibility date and minifying apply to all. */
export const PRODUCT = readConfig({ config: join(ROOT, 'wrangler.toml') })

/** Backchannel, as it is and with additions. Any other entry is a peer's. */
const PRODUCT_ENTRIES = [
  '../src/worker.ts',
  'workers/row-counter.ts',
  'workers/operator.ts',
  'features/worker/index.ts',
]

const scratch = mkdtempSync(join(tmpdir(), 'backchannel-bench-'))
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }))
export const scratchFolder = () => mkdtemp(join(scratch, 'worker-'))

export interface Bundle {
  code: string
  gzippedKiB: number
  /** Less the embedded /widget.js, as no peer serves a UI. */
  serviceKiB: number
  needs: Needs
}

/** What a Worker asks of the runtime. */
export type Needs = Pick<typeof PRODUCT, 'durable_objects' | 'ratelimits'>

/** A peer's needs are in a wrangler.toml beside its entry, if it has any. */
function needsOfPeer(main: string): Needs {
  const config = join(main, '../wrangler.toml')
  if (existsSync(config)) return readConfig({ config })
  return { durable_objects: { bindings: [] }, ratelimits: [] }
}

async function build(entry: string, minify: boolean): Promise<Bundle> {
  const folder = await scratchFolder()
  const isProduct = PRODUCT_ENTRIES.includes(entry)
  if (isProduct) buildWidgetIfStale()
  const main = resolve(import.meta.dirname, entry)
  const needs = isProduct ? PRODUCT : needsOfPeer(main)
  const config = {
    name: 'contestant',
    main,
    compatibility_date: PRODUCT.compatibility_date,
    compatibility_flags: PRODUCT.compatibility_flags,
    minify,
    keep_names: PRODUCT.keep_names,
  }
  await writeFile(join(folder, 'wrangler.json'), JSON.stringify(config))
  const wrangler = join(ROOT, 'node_modules/wrangler/bin/wrangler.js')
  await run(process.execPath, [wrangler, 'deploy', '--dry-run', '--outdir', 'out'], {
    cwd: folder,
    // Without its banner wrangler does not look for updates.
    env: { ...process.env, WRANGLER_SEND_METRICS: 'false', WRANGLER_HIDE_BANNER: 'true' },
  })
  const output = entry.replace(/.*\/(.*)\.ts$/, 'out/$1.js')
  const code = await readFile(join(folder, output), 'utf8')
  const gzippedKiB = gzipSync(code).length / 1024
  const widgetKiB = isProduct
    ? gzipSync(await readFile(join(ROOT, 'dist/widget-script.js'))).length / 1024
    : 0
  return { code, gzippedKiB, serviceKiB: gzippedKiB - widgetKiB, needs }
}

const bundles = new Map<string, Promise<Bundle>>()

/** What `wrangler deploy` would upload for an entry. Only wrangler has the shims that peers need. */
export function bundle(entry: string, minify = PRODUCT.minify ?? false) {
  const key = `${entry} ${minify}`
  if (!bundles.has(key)) bundles.set(key, build(entry, minify))
  return bundles.get(key)!
}
