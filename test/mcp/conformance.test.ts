import { execFile } from 'node:child_process'
import { mkdtempSync, globSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { expect, onTestFinished, test } from 'vitest'
import { closeAfterwards, serve } from '../support/index.ts'
import { startRig } from './rig.ts'

const { connect } = await startRig()
const RUNNER = fileURLToPath(import.meta.resolve('@modelcontextprotocol/conformance/dist/index.js'))

/** Runs a scenario with the Worker as its client, and returns the run and the runner's verdicts. */
async function runScenario(scenario, calls) {
  let run
  const relay = await serve(async (request, response) => {
    const url = (await text(request)).replace('localhost', '127.0.0.1')
    run = await connect({ s: { url, settings: { approval: 'never' } } }).run(calls)
    response.end()
  })
  closeAfterwards(relay)
  const folder = mkdtempSync(join(tmpdir(), 'conformance-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))

  const command = `"${process.execPath}" conformance-client.ts ${relay.url}`
  const args = ['client', '--scenario', scenario, '--command', command, '--output-dir', folder]
  const options = { cwd: import.meta.dirname, timeout: 25_000 }
  await new Promise((ended) =>
    execFile(
      process.execPath,
      ['--import', './conformance-loopback.ts', RUNNER, ...args],
      options,
      ended,
    ),
  )
  const checks = JSON.parse(readFileSync(globSync(`${folder}/*/checks.json`)[0], 'utf8'))
  const verdicts = checks.flatMap(({ id, status }) => (status === 'INFO' ? [] : [[id, status]]))
  return { run, verdicts: Object.fromEntries(verdicts) }
}

test('initialize', async () => {
  const { verdicts } = await runScenario('initialize', [])
  expect(verdicts).toEqual({ 'mcp-client-initialization': 'SUCCESS' })
})

test('tools_call', async () => {
  const { run, verdicts } = await runScenario('tools_call', [
    { call: 's__add_numbers', args: { a: 2, b: 3 } },
  ])
  expect(verdicts).toEqual({ 'tool-add-numbers': 'SUCCESS' })
  expect(run.results).toMatchObject([{ content: 'The sum of 2 and 3 is 5' }])
})

// The runner allows the reconnection 200 ms of lateness, which a busy machine can exceed.
test('sse-retry', { retry: 2 }, async () => {
  const { run, verdicts } = await runScenario('sse-retry', ['s__test_reconnection'])
  expect(verdicts).toEqual({
    'client-sse-graceful-reconnect': 'SUCCESS',
    'client-sse-retry-timing': 'SUCCESS',
    'client-sse-last-event-id': 'SUCCESS',
  })
  expect(run.results).toMatchObject([{ content: 'Reconnection test completed successfully' }])
})
