import { describe, expect, test } from 'vitest'
import { MCP_KINDS } from '../support/index.ts'
import { approve } from '../run/pausing.ts'
import { failing, on, startRig } from './rig.ts'

const { model, withServer } = await startRig()
const hasty = await startRig({ discoverySeconds: 1 })
const offered = () => model.requests.at(-1).toolNames
const OK = [{ content: 'ok' }]
const revisionOfLastCall = (server) =>
  server.received('tools/call').at(-1).headers['mcp-protocol-version']

describe.each([503, 500, 429, 403])('a %i for server/discover', (status) => {
  test.each(['modern', 'dual'])('that comes once costs a %s server nothing', async (kind) => {
    const { server, run } = await withServer({ kind, fault: failing('server/discover', status, 1) })
    expect((await run(['s__lookup'])).results).toMatchObject(OK)
    expect(revisionOfLastCall(server)).toBe('2026-07-28')
  })

  test('that lasts leaves the legacy revision, until the modern one works again', async () => {
    const { server, run } = await withServer({
      kind: 'dual',
      fault: failing('server/discover', status),
      settings: { toolsTtlSeconds: 600 },
    })
    expect((await run(['s__lookup'])).results).toMatchObject(OK)
    expect(revisionOfLastCall(server)).toBe('2025-11-25')
    server.fault = undefined
    expect((await run(['s__lookup'])).results).toMatchObject(OK)
    expect(revisionOfLastCall(server)).toBe('2026-07-28')
  })
})

test('a legacy server that always fails server/discover is asked less and less often', async () => {
  const fault = failing('server/discover', 500)
  const { server, run } = await withServer({ kind: 'legacy-stateless', fault })
  for (let runs = 0; runs < 12; runs++) await run()
  expect(offered()).toEqual(['s__lookup'])
  expect(server.received('server/discover').length).toBeLessThan(7)
})

describe.each(MCP_KINDS)('when a %s server fails to list its tools again', (kind) => {
  async function listedOnce(start = withServer) {
    const rig = await start({ kind, settings: { toolsTtlSeconds: 0 } })
    await rig.run()
    return rig
  }

  test.each([
    ['a 503', failing('tools/list', 503)],
    ['a dropped connection', on('tools/list', (to) => to.destroy())],
    ['silence', on('tools/list', () => {}), hasty.withServer],
  ])('with %s, the last list serves, and its hints waive no approval', async (_, fault, start) => {
    const { server, run } = await listedOnce(start)
    server.fault = fault
    const threadId = crypto.randomUUID()
    for (const options of [{}, { threadId }]) {
      const paused = await run(['s__lookup'], options)
      expect([paused.ending, paused.notices('server_unavailable')]).toEqual(['interrupt', []])
      expect(paused.ofType('TOOL_CALL_START')[0].metadata.readOnly).toBe(false)
      expect(server.calls).toEqual([])
      if (!options.threadId) continue
      const resume = paused.interrupts.map(approve)
      expect((await run([], { threadId, resume })).results).toMatchObject(OK)
    }
  })

  test('just once, the very next run has a confirmed list', async () => {
    const { server, run } = await listedOnce()
    server.fault = failing('tools/list', 503, 1)
    await run()
    const last = await run(['s__lookup'])
    expect(last.results).toMatchObject(OK)
    expect(last.ofType('TOOL_CALL_START')[0].metadata.readOnly).toBe(true)
  })

  test.each([401, 403])('with a %i, the list is gone, whatever fails next', async (status) => {
    const { server, run, status: askAfresh } = await listedOnce()
    server.fault = failing('tools/list', status)
    expect((await run()).notices('server_unavailable')).toMatchObject([{ reason: 'unauthorized' }])
    expect(offered()).toEqual([])
    server.fault = failing('tools/list', 503)
    await askAfresh()
    await run()
    expect(offered()).toEqual([])
  })
})
