import { describe, expect, test, vi } from 'vitest'
import { readEvents, ROUTES, startStack, steps } from '../support/index.ts'
import { threadOf } from '../thread/threads.ts'

// workerd sets no memory limit of its own. With this one it crashes short of a Worker's 128 MB.
vi.stubEnv('MINIFLARE_WORKERD_V8_FLAGS', '--max-old-space-size=100 --max-semi-space-size=4')

/** One character outside Latin-1 doubles what a string takes. */
const wide = (length) => '会'.padEnd(length, 'x')
/** Just under the default `bodyBytes`, and encoded once for all calls. */
const RESULT = Buffer.from(JSON.stringify({ content: [{ type: 'text', text: wide(8_380_000) }] }))

let openReplies = 0
function sendLargeResult({ body }, response) {
  if (body?.method !== 'tools/call') return false
  openReplies++
  response.on('close', () => openReplies--)
  response.writeHead(200, { 'content-type': 'application/json' })
  response.write(`{"jsonrpc":"2.0","id":${body.id},"result":`)
  response.write(RESULT)
  response.end('}')
  return true
}

const stack = await startStack({
  servers: { crm: { kind: 'legacy-stateless', fault: sendLargeResult } },
})
const call = { call: 'crm__lookup' }

function* endlessAnswer() {
  for (;;) yield wide(50_000)
}

describe.each(ROUTES)('on /%s, under the default limits', (route) => {
  test.each([
    ['an endless answer', endlessAnswer],
    ['one large result after another', () => call],
    ['128 large results at once', () => Array(128).fill(call)],
  ])('%s ends in a clear error, though no one reads', async (_, script) => {
    stack.model.script = script
    const unread = await stack.post({ route })
    await expect.poll(() => stack.logs.join(), { timeout: 25_000 }).toContain('output_too_large')
    await expect.poll(() => openReplies).toBe(0)
    await expect.poll(() => stack.model.requests.at(-1).state).not.toBe('open')
    expect((await (await readEvents(unread)).finish()).ending).toBe('output_too_large')
  })
})

test('readers of a live run who read nothing share one copy of its events', async () => {
  stack.model.script = steps(call, { fault: 'stall' })
  const thread = threadOf(stack)
  const first = await thread.open()
  await expect.poll(() => stack.model.requests, { timeout: 25_000 }).toHaveLength(2)
  const idle = await Promise.all(Array.from({ length: 12 }, () => thread.follow()))
  expect(await thread.stop()).toBe(204)
  expect((await first.finish()).results[0].content).toHaveLength(8_380_000)
  await Promise.all(idle.map((reader) => reader.hangUp()))
})

test('a small bodyBytes bounds each message, and not the sum of a run', async () => {
  const small = await startStack({
    script: steps(...Array(8).fill(['x'.repeat(3000), call])),
    servers: { crm: {} },
    vars: { LIMITS: { bodyBytes: 4000 } },
  })
  expect((await small.run()).ending).toBe('success')
})
