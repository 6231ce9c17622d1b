// Times each feature at its usual size and at ten times that, to find what grows faster than its job.
// Words on the command line pick the rows whose titles hold them.
import { setTimeout as sleep } from 'node:timers/promises'
import type { Api } from './workload.ts'
import { CLIENT_FEATURES } from './features/client.ts'
import type { Feature, Job } from './features/feature.ts'
import { RUN_FEATURES } from './features/runs.ts'
import { startService, type Service } from './features/service.ts'
import { THREAD_FEATURES } from './features/threads.ts'

const WARM_UPS = 2
const SAMPLES = 3
/** Lets the work that follows a reply, such as listing the thread, count for its own sample. */
const SETTLE_MS = 10

const services = new Map<Api, Service>()
const isChosen = ({ title }: Feature) => title.includes(process.argv.slice(2).join(' '))
const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1]!

async function serviceFor({ api = 'chat-completions' }: Feature) {
  if (!services.has(api)) services.set(api, await startService(api))
  return services.get(api)!
}

function ownCpuMs() {
  const { user, system } = process.threadCpuUsage()
  return (user + system) / 1000
}

async function sample(job: Job, cpuMs: () => number) {
  const [cpu, start] = [cpuMs(), performance.now()]
  await job()
  const ms = performance.now() - start
  await sleep(SETTLE_MS)
  return { ms, cpu: cpuMs() - cpu }
}

/** The two sizes take turns, so that a busy moment of the machine falls on both alike. */
async function measure(feature: Feature, cpuOf: (service: Service) => number) {
  const service = await serviceFor(feature)
  const lanes = []
  for (const size of [feature.size, 10 * feature.size])
    lanes.push({
      job: await feature.prepare(size, service),
      ms: [] as number[],
      cpu: [] as number[],
    })
  for (let round = -WARM_UPS; round < SAMPLES; round++) {
    for (const lane of lanes) {
      const { ms, cpu } = await sample(lane.job, () => cpuOf(service))
      if (round < 0) continue
      lane.ms.push(ms)
      lane.cpu.push(cpu)
    }
  }
  const figures = lanes.flatMap(({ ms, cpu }) => [median(ms), median(cpu)])
  return [...figures, figures[3]! / figures[1]!]
}

const printLine = (title: string, cells: (string | number)[]) =>
  console.log(title.padEnd(60) + cells.map((cell) => `${cell}`.padStart(10)).join(''))

async function runSection(title: string, features: Feature[], cpuOf: (service: Service) => number) {
  printLine(title, ['N', 'ms', 'CPU', '10 N: ms', 'CPU', 'CPU ×'])
  for (const feature of features.filter(isChosen)) {
    try {
      const figures = (await measure(feature, cpuOf)).map((figure) => figure.toFixed(1))
      printLine(`  ${feature.title}`, [feature.size, ...figures])
    } catch (error) {
      console.error(`${feature.title}: FAILED`, error)
      process.exitCode = 1
    }
  }
}

const inWorker = ({ workerd }: Service) => workerd.cpuMs()
await runSection('features: stored chats', THREAD_FEATURES, inWorker)
await runSection('features: runs', RUN_FEATURES, inWorker)
await runSection("features: the client's state", CLIENT_FEATURES, ownCpuMs)
await Promise.all([...services.values()].map((service) => service.close()))
