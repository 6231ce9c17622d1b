import { once } from 'node:events'
import { mkdir, writeFile } from 'node:fs/promises'
import type { Profiler } from 'node:inspector'
import { join, relative } from 'node:path'
import { openLane } from './lane.ts'
import { warmUp, workloadOf } from './measure.ts'
import type { Row } from './rows/row.ts'

const OUTPUT = join(import.meta.dirname, 'dist')
const SAMPLING_MICROSECONDS = 100

async function connectInspector(url: string) {
  const socket = new WebSocket(url)
  await once(socket, 'open')
  let lastId = 0
  return async (method: string, params?: object) => {
    const id = ++lastId
    const reply = Promise.withResolvers<{ profile: Profiler.Profile }>()
    socket.addEventListener('message', ({ data }) => {
      const message = JSON.parse(data)
      if (message.id !== id) return
      if (message.error) reply.reject(new Error(`${method}: ${message.error.message}`))
      else reply.resolve(message.result)
    })
    socket.send(JSON.stringify({ id, method, params }))
    return reply.promise
  }
}

/** The source file of each line of a bundle, from the comments that esbuild leaves. */
function sourceFiles(code: string) {
  let file = ''
  return code.split('\n').map((line) => {
    file = /^\/\/ .*?((?:node_modules|src)\/\S+)$/.exec(line)?.[1] ?? file
    return file
  })
}

// Samples are counted, as the time between two of them may include a wait for I/O.
function printTop(title: string, samples: string[]) {
  console.log(`  ${title}`)
  const groups = [...Map.groupBy(samples, (key) => key)].sort(([, a], [, b]) => b.length - a.length)
  for (const [key, { length }] of groups.slice(0, 25)) {
    console.log(`${((100 * length) / samples.length).toFixed(1).padStart(8)}%  ${key}`)
  }
}

function printSelfTime({ nodes, samples = [] }: Profiler.Profile, code: string) {
  const files = sourceFiles(code)
  const frameById = new Map(nodes.map(({ id, callFrame }) => [id, callFrame]))
  const frames = samples
    .map((id) => frameById.get(id)!)
    .filter((it) => it.functionName !== '(idle)')
  const fileOf = ({ url, lineNumber }: (typeof frames)[number]) =>
    url.endsWith('worker.js') ? files[lineNumber]! : '(runtime)'
  printTop(
    `Self time by function, of ${frames.length} samples`,
    frames.map((it) => `${it.functionName || '(anonymous)'}:${it.lineNumber + 1}  ${fileOf(it)}`),
  )
  printTop('Self time by file', frames.map(fileOf))
}

/** Takes a V8 CPU profile of an unminified Backchannel at a row's workload. */
export async function profile(name: string, row: Row) {
  const lane = await openLane('backchannel', workloadOf(row), { inspect: true })
  try {
    await warmUp([lane], row)
    const inspector = await connectInspector(lane.inspectorUrl)
    await inspector('Profiler.enable')
    await inspector('Profiler.setSamplingInterval', { interval: SAMPLING_MICROSECONDS })
    await inspector('Profiler.start')
    for (let left = row.cold ? 1 : (row.samples ?? 30); left > 0; left--) await lane.sample()
    const { profile: recorded } = await inspector('Profiler.stop')

    const file = join(OUTPUT, `${name}.cpuprofile`)
    await mkdir(OUTPUT, { recursive: true })
    await writeFile(file, JSON.stringify(recorded))
    await writeFile(join(OUTPUT, 'worker.js'), lane.code)
    console.log(
      `${name}: wrote ${relative('.', file)}, whose lines are those of worker.js beside it`,
    )
    printSelfTime(recorded, lane.code)
  } finally {
    lane.close()
  }
}
