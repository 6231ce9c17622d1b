import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { bundle } from './bundle.ts'
import type { Client, Reply } from './clients/client.ts'
import { credentialsOf } from './clients/protocols.ts'
import { CONTESTANTS, type Name } from './contestants.ts'
import { checkJob, createJob, type Job } from './job.ts'
import { startUpstream } from './upstream/index.ts'
import { connectAccount } from './upstream/issuer.ts'
import { startWorkerd } from './workerd.ts'
import { hurried, times, type Workload } from './workload.ts'

export interface Sample extends Omit<Reply, 'answer'> {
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

/** Readies a turn. In a stored chat the user sends on time, even if the page is not ready. */
async function prepareTurn(client: Client, job: Job) {
  const send = await client.prepare(job)
  const { openMs, earlierTurns } = job.workload
  if (openMs === undefined) return send
  // The socket is open already, and the widget warms a chat once a minute at most.
  if (earlierTurns) return () => sleep(openMs).then(send)
  if (openMs === 0) return () => client.open(job).then(send)
  return async () => (await Promise.all([client.open(job), sleep(openMs).then(send)]))[1]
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
  const workerd = await startWorkerd(script, variables, inspect).catch((error) => {
    upstream.close()
    throw error
  })

  if (workload.credentials === 'oauth') {
    const headers = await credentialsOf(createJob(workload))
    for (const server of Object.keys(upstream.servers))
      await connectAccount(workerd.url, headers, server)
  }

  const rowsWritten = async (): Promise<number> =>
    workload.countRows ? (await fetch(`${workerd.url}/rows-written`)).json() : NaN

  async function run(jobs: Job[], clients: Client[]): Promise<Sample> {
    upstream.expect(jobs)
    const runs = await Promise.all(jobs.map((job, index) => prepareTurn(clients[index]!, job)))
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

  /** Gives a new thread the past that the workload asks for, and gives its id. */
  async function seedThread(load: Workload, client: Client) {
    const { storedMessages, earlierTurns } = load
    if (!storedMessages && !earlierTurns) return undefined
    const threadId = crypto.randomUUID()
    const seed = (changes: Partial<Workload>) =>
      run([createJob({ ...hurried(load), ...changes }, threadId)], [client])
    // The last of the stored messages is the answer to this run.
    if (storedMessages) await seed({ messages: storedMessages - 1, storedMessages: 0 })
    for (let turn = 0; turn < earlierTurns; turn++) await seed({ earlierTurns: turn })
    await sleep(load.latencyMs)
    return threadId
  }

  async function sample(load: Workload) {
    const clients = times(load.runsAtOnce, () => contestant.client(workerd.url, load))
    try {
      const threadId = await seedThread(load, clients[0]!)
      const jobs = clients.map(() => createJob(load, threadId))
      return await run(jobs, clients)
    } catch (cause) {
      throw new Error(`${name} did not do the whole job.\n${workerd.log()}`, { cause })
    } finally {
      for (const client of clients) client.close()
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
