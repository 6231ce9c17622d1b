import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { bundleWorker, ROOT } from '../../scripts/bundle-worker.ts'
import { closeAfterwards } from '../support/index.ts'
import { RESTARTABLE } from './world.ts'

/** The rule of version 0.1: a retry replaces all that follows the message it names, writes too. */
const RULE = `export * from ${JSON.stringify(join(ROOT, 'src/protocol/retry.ts'))}
  export function countReplacedByRetry(newestFirst, keptResultId) {
    return [...newestFirst].findIndex(({ id, role }) => role === 'user' || id === keptResultId)
  }`

/** An esbuild plugin that puts that rule in place of today's. */
export const releasedRetry = {
  name: 'released-retry',
  setup(build) {
    const namespace = 'released-retry'
    build.onResolve({ filter: /protocol\/retry\.ts$/, namespace: 'file' }, () => ({
      path: 'rule',
      namespace,
    }))
    build.onLoad({ filter: /rule/, namespace }, () => ({ contents: RULE, resolveDir: ROOT }))
  },
}

/** The path of a Worker that has that rule. */
export async function buildReleasedWorker() {
  const folder = mkdtempSync(join(tmpdir(), 'backchannel-'))
  closeAfterwards({ close: () => rmSync(folder, { recursive: true }) })
  const entry = join(folder, 'released-retry.worker.ts')
  writeFileSync(entry, await bundleWorker(fileURLToPath(RESTARTABLE), [releasedRetry]))
  return entry
}
