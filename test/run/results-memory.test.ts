import { describe, expect, test, vi } from 'vitest'
import { runAtOnce } from '../load/resuming.ts'
import { answer, asJson, on, text } from '../mcp/rig.ts'
import { ROUTES, startStack, steps } from '../support/index.ts'

// workerd sets no memory limit of its own. With this one it crashes short of a Worker's 128 MB.
vi.stubEnv('MINIFLARE_WORKERD_V8_FLAGS', '--max-old-space-size=100 --max-semi-space-size=4')

/** One character outside Latin-1 doubles what a string takes. */
const LARGE = '会'.padEnd(6_500_000, 'x')
const fault = on('tools/call', (to, id) => asJson(to).end(answer(id, { content: [text(LARGE)] })))
const stack = await startStack({ servers: { crm: { kind: 'legacy-stateless', fault } } })
const call = { call: 'crm__lookup' }

describe.each(ROUTES)('twelve 6.5 MB results at once through /%s', (route) => {
  test.each([
    ['in one run', 1],
    ['in twelve runs', 12],
  ])('%s arrive whole or fail alone, and every run is answered', async (_, count) => {
    stack.model.script = steps(Array(12 / count).fill(call))
    const runs = await runAtOnce(stack, route, count)
    expect(runs.map(({ answer }) => answer)).toEqual(Array(count).fill('Done.'))
    const kinds = runs
      .flatMap(({ outcomes }) => outcomes)
      .map((got) => (got === LARGE ? 'whole' : got.slice(0, 30)))
    expect(new Set(kinds)).toEqual(new Set(['whole', 'result_too_large']))
  })
})
