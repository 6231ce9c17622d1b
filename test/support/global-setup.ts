import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { buildWidgetIfStale } from '../../scripts/bundle-worker.ts'
import { ensureBrowser } from './browser.ts'

/** Gives the run a folder of its own for Worker bundles, so that each entry is bundled once. */
export default function setup() {
  // Here, as an install could outlast a test's timeout.
  ensureBrowser()
  buildWidgetIfStale()
  const folder = mkdtempSync(join(tmpdir(), 'backchannel-'))
  process.env.WORKER_BUILD_CACHE = folder
  return () => rmSync(folder, { recursive: true })
}
