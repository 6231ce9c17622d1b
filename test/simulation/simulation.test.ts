import { expect, test } from 'vitest'
import { compileClient } from './browser.ts'
import { buildReleasedWorker, releasedRetry } from './released-retry.ts'
import { runSequence } from './sequence.ts'
import { startWorld } from './world.ts'

/** `SEEDS=17` runs one sequence, and `SEEDS=501-2000` a range. */
const [FIRST, LAST = FIRST] = (process.env.SEEDS ?? '1-500').split('-').map(Number)
const AT_ONCE = 8

/** Runs the seeds in order, several at a time, until `isEnough` says so of a result. */
async function simulate(world, loadClient, [first, last], isEnough = () => false) {
  const results = []
  let seed = first
  async function work() {
    while (seed <= last && !results.some(isEnough)) {
      results.push(await runSequence(world, loadClient, seed++))
      // The stand-ins would otherwise keep every request.
      world.stack.reset()
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work))
  return results
}

const describeFailure = ({ seed, log, violations }) =>
  `Seed ${seed}: ${log.join(', ')}\n${[...new Set(violations)].join('\n')}`

test('in random sequences in two tabs, nothing is lost, repeated or shown to another', async () => {
  const results = await simulate(await startWorld(), await compileClient(), [FIRST, LAST])
  const failed = results.filter(({ violations }) => violations.length > 0)
  expect(failed.map(describeFailure).join('\n\n')).toBe('')
  if (process.env.SEEDS) return

  // The checks mean little unless the sequences reach the hard cases.
  const reached = (what) => results.filter(({ seen }) => seen.has(what)).length
  const steps = `send approve decline stop retry edit reload signOut switchTenant restart
    loseRequest loseReply cutReply failModel`
  const outcomes = `edited has_effects tool_interrupted not_run declined run_interrupted offline
    model_stream_cut`
  expect(`${steps} ${outcomes}`.split(/\s+/).filter((what) => reached(what) < 3)).toEqual([])
  expect(results.filter(({ writes }) => writes > 0).length).toBeGreaterThan(200)
}, 900_000)

test("the checks catch version 0.1's retry, which removed writes", async () => {
  const world = await startWorld(await buildReleasedWorker())
  const lostWrite = ({ violations }) =>
    violations.some((line) => /^1: .* stored 0 times/.test(line))
  const results = await simulate(world, await compileClient([releasedRetry]), [1, 100], lostWrite)
  expect(results.some(lostWrite)).toBe(true)
}, 180_000)
