import { execFile } from 'node:child_process'
import { globSync, mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { closeAfterwards, serve } from '../support/index.ts'

const RUNNER = fileURLToPath(import.meta.resolve('@modelcontextprotocol/conformance/dist/index.js'))

/**
 * Runs the official conformance runner, with `play` as the client of each scenario.
 * @returns A function from a scenario's name to what `play` gave, and the runner's `[check, status]` pairs.
 */
export async function runConformance(selection: string[], play) {
  const played = new Map()
  const relay = await serve(async (request, response) => {
    const scenario = await json(request)
    played.set(scenario.name, Promise.try(play, scenario))
    await played.get(scenario.name).catch(() => {})
    response.end()
  })
  closeAfterwards(relay)
  const folder = mkdtempSync(join(tmpdir(), 'conformance-'))
  closeAfterwards({ close: () => rmSync(folder, { recursive: true }) })

  const command = `"${process.execPath}" conformance-client.ts ${relay.url}`
  const args = ['client', ...selection, '--command', command, '--output-dir', folder]
  const options = { cwd: import.meta.dirname, timeout: 60_000 }
  await new Promise((ended) =>
    execFile(
      process.execPath,
      ['--import', './conformance-loopback.ts', RUNNER, ...args],
      options,
      ended,
    ),
  )
  return async (name: string) => {
    const [file] = globSync(`${folder}/${name}-[0-9]*/checks.json`)
    const checks = JSON.parse(readFileSync(file, 'utf8')).filter(({ status }) => status !== 'INFO')
    return { run: await played.get(name), verdicts: checks.map(({ id, status }) => [id, status]) }
  }
}
