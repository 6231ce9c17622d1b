import { fork } from 'node:child_process'
import { once } from 'node:events'

/** The MCP project's reference server, in a process of its own. */
export async function startEverything() {
  const child = fork(new URL('everything-process.ts', import.meta.url), {
    // One of its tools prints the environment, and one fetches URLs.
    env: { GZIP_ALLOWED_DOMAINS: '127.0.0.1' },
    execArgv: [],
    stdio: 'ignore',
  })
  const [port] = await once(child, 'message', { signal: AbortSignal.timeout(30_000) })
  return { url: `http://127.0.0.1:${port}/mcp`, close: () => void child.kill('SIGKILL') }
}
