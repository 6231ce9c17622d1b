import { expect, test } from 'vitest'
import { runConformance } from './conformance-runner.ts'
import { startRig } from './rig.ts'

const { connect } = await startRig()

/** Runs a scenario with the Worker as its client, and returns the run and the runner's verdicts. */
async function runScenario(scenario, calls) {
  const outcomeOf = await runConformance(['--scenario', scenario], ({ url }) =>
    connect({
      s: { url: url.replace('localhost', '127.0.0.1'), settings: { approval: 'never' } },
    }).run(calls),
  )
  const { run, verdicts } = await outcomeOf(scenario)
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
