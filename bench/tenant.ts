// Times the export and the erasure of a whole tenant, and of one a tenth of its size.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { SignJWT } from 'jose'
import { serve } from '../scripts/serve.ts'
import { inGroups } from '../src/util/groups.ts'
import { bundle } from './bundle.ts'
import { startWorkerd } from './workerd.ts'
import { times } from './workload.ts'

const USERS = 1000
const THREADS_A_USER = 5
/** workerd evicts idle objects after 10 s. Sooner, only the small tenant would be in memory. */
const EVICTION_MS = 12_000
const SECRET = crypto.randomUUID()
const ADMIN_KEY = crypto.randomUUID()

const ANSWER = { choices: [{ delta: { content: 'Hello.' }, finish_reason: 'stop' }] }

async function measure(users: number, modelUrl: string) {
  const workerd = await startWorkerd(await bundle('../src/worker.ts'), {
    MODEL: 'scripted',
    MODEL_BASE_URL: modelUrl,
    AUTH: { secret: SECRET, pin: { tenant: 'org' }, tenant: 'tenant' },
    ADMIN_KEY,
  })

  async function chat(sub: string) {
    const token = await new SignJWT({ sub, org: 'north' })
      .setProtectedHeader({ alg: 'HS256' })
      .setExpirationTime('1h')
      .sign(Buffer.from(SECRET))
    for (const threadId of times(THREADS_A_USER, String)) {
      const messages = [{ id: 'm', role: 'user', content: 'Hi. '.repeat(250) }]
      const reply = await fetch(`${workerd.url}/threads/${threadId}/runs`, {
        method: 'POST',
        headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
        body: JSON.stringify({ threadId, runId: 'r', messages }),
      })
      assert.match(await reply.text(), /RUN_FINISHED/)
    }
  }

  /** Resolves to the number of lines in the reply. */
  async function ask(method: string, route: string) {
    const headers = { authorization: `Bearer ${ADMIN_KEY}` }
    const reply = await fetch(`${workerd.url}/admin/${route}?tenant=north`, { method, headers })
    const text = await reply.text()
    assert(reply.ok, text + workerd.log())
    return text.split('\n').length - 1
  }

  /** CPU counts until the objects are evicted again, which a long job pays for as it goes. */
  async function timed(method: string, route: string) {
    const [start, cpuMs] = [performance.now(), workerd.cpuMs()]
    const lines = await ask(method, route)
    const time = (performance.now() - start) / 1000
    await sleep(EVICTION_MS)
    return { lines, time, CPU: (workerd.cpuMs() - cpuMs) / 1000 }
  }

  try {
    await inGroups(times(users, String), 10, chat)
    await sleep(EVICTION_MS)
    const exported = await timed('GET', 'export')
    assert.equal(exported.lines, users * THREADS_A_USER)
    const erased = await timed('DELETE', 'data')
    assert.equal(await ask('GET', 'export'), 0)
    return { export: exported, erasure: erased }
  } finally {
    workerd.stop()
  }
}

const model = await serve((_, response) => {
  response.writeHead(200, { 'content-type': 'text/event-stream' })
  response.end(`data: ${JSON.stringify(ANSWER)}\n\ndata: [DONE]\n\n`)
})
const tenth = await measure(USERS / 10, model.url)
const whole = await measure(USERS, model.url)
await model.close()

console.log(`tenant: ${USERS} users with ${USERS * THREADS_A_USER} threads`)
for (const job of ['export', 'erasure'] as const) {
  for (const clock of ['time', 'CPU'] as const) {
    const [all, part] = [whole[job][clock], tenth[job][clock]]
    console.log(
      `  ${job}, ${clock}: ${all.toFixed(1)} s, ${(all / part).toFixed(1)} × the ${part.toFixed(1)} s of a tenth`,
    )
  }
}
