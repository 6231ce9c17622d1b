// Miniflare would put Workers of its own on both sides of the contestant, in the same process,
// and their CPU time could not be told apart. So workerd is started directly.
import { spawn } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'
import { writeFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import type { Readable } from 'node:stream'
import { scratchFolder, type Bundle } from './bundle.ts'
import { workerdConfig } from './workerd-config.ts'

const BINARY: string = createRequire(import.meta.resolve('miniflare'))('workerd').default

export type Workerd = Awaited<ReturnType<typeof startWorkerd>>

/** Time on a CPU so far, over all of a process's threads. Linux counts it in nanoseconds. */
function cpuMs(pid: number) {
  const nanoseconds = readdirSync(`/proc/${pid}/task`).map((thread) =>
    parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8')),
  )
  return nanoseconds.reduce((sum, each) => sum + each) / 1e6
}

export async function startWorkerd(bundle: Bundle, variables: object, inspect = false) {
  const cwd = await scratchFolder()
  await writeFile(join(cwd, 'worker.js'), bundle.code)
  await writeFile(join(cwd, 'config.capnp'), workerdConfig(variables, bundle.needs))

  const args = ['serve', 'config.capnp', '--control-fd=3']
  if (inspect) args.push('--inspector-addr=127.0.0.1:0')
  const start = performance.now()
  const child = spawn(BINARY, args, { cwd, stdio: ['ignore', 'ignore', 'pipe', 'pipe'] })
  let log = ''
  child.stderr!.on('data', (text) => (log = (log + text).slice(-4000)))
  function stop() {
    child.kill('SIGKILL')
    process.off('exit', stop)
  }
  process.on('exit', stop)

  const ports: Record<string, number> = {}
  for await (const line of createInterface(child.stdio[3] as Readable)) {
    const { event, port } = JSON.parse(line)
    ports[event] = port
    if (ports.listen && (!inspect || ports['listen-inspector'])) break
  }
  if (!ports.listen) throw new Error(`workerd did not start:\n${log}`)

  return {
    url: `http://127.0.0.1:${ports.listen}`,
    inspectorUrl: `ws://127.0.0.1:${ports['listen-inspector']}/main`,
    startUpMs: performance.now() - start,
    cpuMs: () => cpuMs(child.pid!),
    log: () => log,
    stop,
  }
}
