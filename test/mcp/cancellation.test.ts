import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { never, newServer, on, startRig } from './rig.ts'
import { MCP_KINDS, ROUTES, steps } from '../support/index.ts'

const patient = await startRig()
const hasty = await startRig({ toolIdleSeconds: 1, toolSeconds: 2.5 })
/** Three seconds by design, and more for a busy machine. */
const IN_TIME = { timeout: 4500 }

/** One server of each kind, named after it. */
async function everyKind(rig, route, tools) {
  const entries = MCP_KINDS.map(async (kind) => [kind, await newServer({ kind, tools })])
  const servers = Object.fromEntries(await Promise.all(entries))
  const calls = MCP_KINDS.flatMap((kind) => Object.keys(tools).map((tool) => `${kind}__${tool}`))
  const received = () => Object.values(servers).flatMap((server) => server.calls)
  return { ...rig.connect(servers, { route }), servers, calls, received }
}

const reporting =
  (times) =>
  async (_, { progress, signal }) => {
    for (let done = 1; done <= times && !signal.aborted; done++) {
      await progress(done, 15, 'Working')
      await sleep(100)
    }
    return 'finished'
  }

describe.each(ROUTES)('through /%s, on every kind of server', (route) => {
  test('progress holds off the idle limit but not the total, and a timeout cancels', async () => {
    const tools = {
      silent: { run: never },
      slow: { run: reporting(13) },
      endless: { run: reporting(300) },
    }
    const { run, calls, received } = await everyKind(hasty, route, tools)
    const cancelled = () =>
      received()
        .flatMap((call) => (call.cancelled ? call.name : []))
        .toSorted()
    // The run is held open, so that it is not its end that cancels the calls.
    const { promise: wait, resolve: release } = Promise.withResolvers()
    hasty.model.script = steps(
      calls.map((call) => ({ call })),
      [{ wait }, 'Done.'],
    )
    const running = run([], { metadata: { tenant: 'a' } })
    await expect.poll(() => hasty.model.requests.length, { timeout: 15_000 }).toBe(2)
    await expect
      .poll(cancelled, IN_TIME)
      .toEqual(['endless', 'silent'].flatMap((name) => [name, name, name]))
    release()

    const { ending, notices, results } = await running
    const timedOut = expect.stringMatching(/^Error \(tool_timeout\).*may have run/)
    expect(hasty.model.requests[1].toolResults).toEqual(
      MCP_KINDS.flatMap(() => [timedOut, 'finished', timedOut]),
    )
    expect(ending).toBe('success')
    for (const { toolCallId } of results.filter(({ content }) => content === 'finished')) {
      expect(notices('tool_progress').filter((notice) => notice.toolCallId === toolCallId)).toEqual(
        Array.from({ length: 13 }, (_, at) => ({
          toolCallId,
          progress: at + 1,
          total: 15,
          message: 'Working',
        })),
      )
    }
    expect(received()).toHaveLength(9)
    for (const { _meta } of received()) {
      expect(_meta.tenant).toBe('a')
      expect(_meta.progressToken).toBeGreaterThan(0)
    }
  })

  test('stopping a run cancels its calls, and its session ends with it or its thread', async () => {
    const { start, calls, received, servers, eraseThreads } = await everyKind(patient, route, {
      hang: { run: never },
    })
    const stop = await start(calls)
    await expect.poll(() => received().length).toBe(3)
    await stop()
    await expect
      .poll(() => received().map((call) => call.cancelled), IN_TIME)
      .toEqual([true, true, true])
    await eraseThreads()
    await expect.poll(() => servers['legacy-sessions'].sessions.size).toBe(0)
  })
})

describe('a run that is stopped during discovery', () => {
  const stages = ['initialize', 'notifications/initialized', 'tools/list']
  // A hang-up is noticed up to two seconds late, so these run side by side.
  test.each(ROUTES)('leaves no session and no mark on the server, through /%s', async (route) => {
    const stopAt = async ({ kind, method }) => {
      const { server, start, run } = await patient.withServer({ kind, route })
      const { promise: gate, resolve: open } = Promise.withResolvers()
      server.fault =
        method === 'initialize' ? ({ body }) => body?.method === method && gate : on(method, never)
      const stop = await start()
      await expect.poll(() => server.received(method).length).toBe(1)
      await stop()
      await expect
        .poll(() => patient.stack.logs.join().split('"cancelled"').length - 1, { timeout: 10_000 })
        .toBe(cases.length)
      open()
      if (kind === 'legacy-sessions') {
        await expect.poll(() => server.requests.at(-1).method).toBe('DELETE')
        await expect.poll(() => server.sessions.size).toBe(0)
      }
      server.fault = undefined
      expect((await run(['s__lookup'])).results).toMatchObject([{ content: 'ok' }])
    }
    const cases = MCP_KINDS.flatMap((kind) =>
      (kind === 'modern' ? ['server/discover', 'tools/list'] : stages).map((method) => ({
        kind,
        method,
      })),
    )
    await Promise.all(cases.map(stopAt))
  })
})
