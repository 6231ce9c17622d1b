import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { bundle } from './bundle.ts'
import { prepareRun } from './client.ts'
import { CONTESTANTS, type Name } from './contestants.ts'
import { checkJob, createJob, type Job } from './job.ts'
import { startUpstream } from './upstream/index.ts'
import { connectAccount } from './upstream/issuer.ts'
import { startWorkerd } from './workerd.ts'
import { hurried, times, type Workload } from './workload.ts'

export interface Sample {
  firstTokenMs: number
  /** The longest that a token took from the model to the client. */
  trailMs: number
  wholeRunMs: number
  cpuMs: number
  startUpMs: number
  rowsWritten: number
  gzippedKiB: number
  serviceKiB: number
}

export function median(values: number[]) {
  const sorted = values.toSorted((a, b) => a - b)
  return (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2
}

export type Lane = Awaited<ReturnType<typeof openLane>>

/** One contestant at one workload, with a workerd and upstreams of its own. */
export async function openLane(name: Name, asked: Workload, { inspect = false } = {}) {
  const contestant = CONTESTANTS[name]
  const workload = { ...asked, ...contestant.always }
  const script = await bundle(contestant.entry(workload), inspect ? false : undefined)
  const upstream = await startUpstream(workload)
  const variables = {
    MODEL: 'scripted',
    MODEL_BASE_URL: upstream.modelUrl,
    MODEL_API_KEY: 'unused',
    MCP_SERVERS: upstream.servers,
    ...contestant.variables?.(workload, upstream),
  }
  const workerd = await startWorkerd(script, variables, inspect)

  if (workload.credentials === 'oauth') {
    const { headers = {} } = await contestant.request(createJob(workload))
    for (const server of Object.keys(upstream.servers))
      await connectAccount(workerd.url, headers, server)
  }

  const rowsWritten = async (): Promise<number> =>
    workload.countRows ? (await fetch(`${workerd.url}/rows-written`)).json() : NaN

  async function run(jobs: Job[]): Promise<Sample> {
    upstream.expect(jobs)
    const runs = await Promise.all(jobs.map((job) => prepareRun(workerd.url, contestant, job)))
    const rowsBefore = await rowsWritten()
    const cpuBefore = workerd.cpuMs()
    const replies = await Promise.all(runs.map((send) => send()))
    // What a contestant does after its reply, such as closing sessions, counts too.
    await sleep(jobs[0]!.workload.latencyMs * 1.25)
    const cpuMs = workerd.cpuMs() - cpuBefore
    const rows = (await rowsWritten()) - rowsBefore

    assert.notEqual(rows, 0, 'No write was counted')
    for (const [index, job] of jobs.entries()) {
      checkJob(job, replies[index]!.answer)
      contestant.check?.(job)
    }
    return {
      firstTokenMs: median(replies.map((reply) => reply.firstTokenMs)),
      trailMs: Math.max(...replies.map((reply) => reply.trailMs)),
      wholeRunMs: Math.max(...replies.map((reply) => reply.wholeRunMs)),
      cpuMs,
      startUpMs: workerd.startUpMs,
      rowsWritten: rows,
      gzippedKiB: script.gzippedKiB,
      serviceKiB: script.serviceKiB,
    }
  }

  /** Fills a new thread with the workload's stored messages, and gives its id. */
  async function seedThread({ storedMessages }: Workload) {
    if (!storedMessages) return undefined
    // The last of them is the answer to this run.
    const seed = createJob({
      ...hurried(workload),
      messages: storedMessages - 1,
      storedMessages: 0,
    })
    await run([seed])
    await sleep(workload.latencyMs)
    return seed.threadId
  }

  async function sample(load: Workload) {
    try {
      const threadId = await seedThread(load)
      return await run(times(load.runsAtOnce, () => createJob(load, threadId)))
    } catch (cause) {
      throw new Error(`${name} did not do the whole job.\n${workerd.log()}`, { cause })
    }
  }

  return {
    code: script.code,
    inspectorUrl: workerd.inspectorUrl,
    warmUp: () => sample(hurried(workload)),
    sample: () => sample(workload),
    close() {
      workerd.stop()
      upstream.close()
    },
  }
}
