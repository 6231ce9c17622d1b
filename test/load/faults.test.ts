import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { MCP_KINDS, startStack } from '../support/index.ts'
import { endlessTool, threadOf } from '../thread/threads.ts'
import { BODY_BYTES, MODEL_FAULTS, plan, SERVER_FAULTS, setupFault } from './mischief.ts'

const RUNS = 1000
const AT_ONCE = 100
const SEED = 6

const plans = await fc.sample(plan, { seed: SEED, numRuns: RUNS })
const setupFaults = await fc.sample(setupFault, { seed: SEED, numRuns: RUNS })
const metadataOf = (run) => ({ secret: `secret-${run}`, nested: { run } })
/** The runs whose marks, `<kind>-<run>`, are in a text. */
const marksIn = (text) => [...new Set(text.match(/(?<=(?:prompt|result|text)-)\d+/g))].map(Number)

function script({ prompt, step }) {
  const [run] = marksIn(prompt)
  const { calls, modelFault, modelFaultAt } = plans[run]
  const made = calls.map(({ server, fault }) => ({ call: `${server}__echo`, args: { run, fault } }))
  const pieces = [{ reasoning: 'Hm.' }, `text-${run} `, ...(step === 0 ? made : ['Done.'])]
  if (!modelFault || step !== modelFaultAt.step) return pieces
  return [...pieces.slice(0, modelFaultAt.piece), MODEL_FAULTS[modelFault]]
}

const echo = {
  run({ run, fault }, context) {
    if (fault === 'throws') throw new Error('It failed.')
    return fault === 'hangs' ? endlessTool.run({}, context) : `result-${run}`
  },
}

const openReplies = new Set()
let setups = 0

function fault({ body, raw }, response) {
  openReplies.add(response)
  response.on('close', () => openReplies.delete(response))
  if (body?.id === undefined) return false
  const name =
    body.method === 'tools/call' ? body.params.arguments.fault : setupFaults[setups++ % RUNS]
  SERVER_FAULTS[name]?.(response, raw)
  return name in SERVER_FAULTS
}

const stack = await startStack({
  entry: new URL('watched.worker.ts', import.meta.url),
  verbose: true,
  script,
  servers: Object.fromEntries(
    MCP_KINDS.map((kind) => [
      kind,
      { kind, tools: { echo }, fault, settings: { toolsTtlSeconds: 5, approval: 'never' } },
    ]),
  ),
  vars: {
    LIMITS: { bodyBytes: BODY_BYTES, discoverySeconds: 4, toolIdleSeconds: 4, modelIdleSeconds: 4 },
  },
})

/** Returns the run as the referee passed it, unless its client left /agent. */
async function play(index, thread) {
  const { route, leaves, stops } = plans[index]
  const input = { prompt: `prompt-${index}`, metadata: metadataOf(index) }
  const stream = await stack.open({ ...input, route, threadId: thread.id, runId: `${index}` })
  if (leaves) {
    await stream.until((event, at) => at + 1 >= leaves || /^RUN_[FE]/.test(event.type))
    if (route === 'threads' && stops) await thread.stop()
    else {
      await stream.hangUp()
      return route === 'threads' ? thread.reload() : undefined
    }
  }
  const run = await stream.finish()
  if (route === 'threads') expect((await thread.messages()).slice(1)).toEqual(run.messages)
  return run
}

test(`${RUNS} runs among faults stay valid and apart, and leave nothing open`, async () => {
  const runs = []
  const waiting = plans.keys()
  const lane = async () => {
    for (const index of waiting) {
      const thread = threadOf(stack)
      runs[index] = await play(index, thread)
      // A thread keeps its MCP sessions until it is deleted, or they have been idle for a while.
      if (plans[index].route === 'threads') await thread.delete()
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, lane))
  const { model, logs } = stack
  const servers = Object.values(stack.servers)
  const runLines = () => logs.filter((line) => line.startsWith('{"event":"run"'))
  // On a busy machine a handshake may time out before its reply, and the Worker never learns the id.
  const usedSessions = () => {
    const { sessions, requests } = stack.servers['legacy-sessions']
    const used = new Set(requests.map(({ headers }) => headers['mcp-session-id']))
    return [...sessions.keys()].filter((id) => used.has(id))
  }

  await expect
    .poll(
      () => ({
        endedRuns: runLines().length,
        modelRequests: model.requests.filter(({ state }) => state === 'open').length,
        serverRequests: openReplies.size,
        sessions: usedSessions().length,
      }),
      { timeout: 20_000, interval: 100 },
    )
    .toEqual({ endedRuns: RUNS, modelRequests: 0, serverRequests: 0, sessions: 0 })

  for (const [index, run] of runs.entries()) {
    const text = JSON.stringify(run?.events ?? [])
    expect(marksIn(text).filter((mark) => mark !== index)).toEqual([])
    expect(text).not.toMatch(/secret-|internal_error/)
  }
  for (const { raw } of model.requests) {
    expect(marksIn(raw)).toHaveLength(1)
    expect(raw).not.toContain('secret-')
  }
  const runOfSession = new Map()
  for (const { arguments: args, metadata, sessionId } of servers.flatMap(({ calls }) => calls)) {
    expect(metadata).toEqual(metadataOf(args.run))
    expect(runOfSession.get(sessionId) ?? args.run).toBe(args.run)
    if (sessionId) runOfSession.set(sessionId, args.run)
  }
  for (const { body, raw } of servers.flatMap(({ requests }) => requests))
    if (body?.method !== 'tools/call') expect(raw).not.toContain('secret-')
  expect(logs.filter((line) => /secret-|prompt-|result-|text-/.test(line))).toEqual([])
  // workerd notes each cut connection, though the Worker has handled it.
  const expected = /^\{"event":"run"|: disconnected: |Network connection lost\.$/
  expect(logs.filter((line) => line.startsWith('Unhandled') || !expected.test(line))).toEqual([])

  // The faults did strike, and much of the work got through them.
  expect(runs.map((run) => run?.ending)).toEqual(
    expect.arrayContaining(['success', 'cancelled', 'model_stream_cut', 'model_timeout']),
  )
  expect(runs.flatMap((run) => run?.results.map(({ metadata }) => metadata?.error))).toEqual(
    expect.arrayContaining(['tool_timeout', 'tool_connection_lost', 'server_error', 'tool_error']),
  )
  for (const { calls } of servers) expect(calls.length).toBeGreaterThan(RUNS / 20)
}, 240_000)
