import { existsSync, readFileSync } from 'node:fs'
import { parseEnv } from 'node:util'
import { buildWidgetIfStale } from '../scripts/bundle-worker.ts'
import { serve } from '../scripts/serve.ts'
import { startDemo } from './demo.ts'

const port = Number(process.env.PORT || 8787)
try {
  await (await serve(() => {}, port)).close()
} catch (error) {
  const taken = (error as NodeJS.ErrnoException).code === 'EADDRINUSE'
  const problem = taken ? `Port ${port} is taken` : `PORT=${process.env.PORT} cannot be used`
  console.error(`${problem}. Pick another, as in: PORT=8788 npm start`)
  process.exit(1)
}

buildWidgetIfStale()
const demo = await startDemo({ port, vars: readModelSettings(), onLog: console.log })
const input = {
  threadId: 't1',
  runId: 'r1',
  messages: [{ id: 'm1', role: 'user', content: demo.prompts[0] }],
  context: [{ description: 'mcp__assessmentId', value: '"123"' }],
}
console.log(`
Backchannel is running. Press Ctrl+C to stop.

  Demo page  ${demo.pageUrl}
  Worker     ${demo.workerUrl}
  Model      ${demo.scripted ? 'scripted (for a real one, see .dev.vars.example)' : demo.model}

Ask from a terminal, then change 123 to 456:

  curl -N ${demo.workerUrl}/agent -H 'content-type: application/json' \\
    -d '${JSON.stringify(input)}'
`)

/** The rest of .dev.vars is meant for `wrangler dev`, and could lock the demo's page out. */
function readModelSettings() {
  const all = existsSync('.dev.vars') ? parseEnv(readFileSync('.dev.vars', 'utf8')) : {}
  return Object.fromEntries(
    Object.entries(all).filter(([name]) => /^MODEL|^SYSTEM_PROMPT$/.test(name)),
  )
}
