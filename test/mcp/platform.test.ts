import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { ROUTES } from '../support/index.ts'
import { answer, asEvents, asJson, event, newServer, on, startRig, text } from './rig.ts'

const limits = { discoverySeconds: 1.5, toolIdleSeconds: 1.5, toolSeconds: 1.5 }
const { stack, model, connect, withServer } = await startRig(limits, 'probes.worker.ts')
const OK = { content: [text('ok')] }
const contents = ({ results }) => results.map(({ content }) => content)

describe.each(ROUTES)('where only six fetches may wait, through /%s', (route) => {
  test("a call's time starts when it is sent", async () => {
    const slowly = async (to, id) => sleep(600).then(() => asJson(to).end(answer(id, OK)))
    const { run } = await withServer({ route, fault: on('tools/call', slowly) })
    expect(contents(await run(Array(20).fill('s__lookup')))).toEqual(Array(20).fill('ok'))
  })

  test('calls that have their headers keep no other waiting', async () => {
    const open = []
    const together = on('tools/call', (to, id) => {
      asEvents(to).flushHeaders()
      if (open.push(() => to.end(event(answer(id, OK)))) === 20) for (const end of open) end()
    })
    const { run } = await withServer({ route, fault: together })
    expect(contents(await run(Array(20).fill('s__lookup')))).toEqual(Array(20).fill('ok'))
  })
})

test('after Stop, calls that were sent may have run, and those still in line did not', async () => {
  const { server, client } = await withServer({ fault: on('tools/call', () => {}) })
  const prompt = JSON.stringify(Array.from({ length: 8 }, () => ({ call: 's__lookup' })))
  const stream = await client.open({ route: 'threads', threadId: 'queued', prompt })
  await expect.poll(() => server.received('tools/call').length, { interval: 10 }).toBe(6)
  await client.request('/threads/queued/stop', { method: 'POST' })
  expect((await stream.finish()).results.map(({ metadata }) => metadata.error)).toEqual([
    ...Array(6).fill('tool_interrupted'),
    ...Array(2).fill('not_run'),
  ])
  expect(server.received('tools/call')).toHaveLength(6)
})

test('six hung servers cost a healthy one nothing, and their probes leave room for the model', async () => {
  let hanging = 0
  const hung = await newServer({
    fault: (_, response) => Boolean((hanging++, response.on('close', () => hanging--))),
  })
  const names = ['a', 'b', 'c', 'd', 'e', 'f']
  const servers = Object.fromEntries(names.map((name) => [name, hung]))
  const { run } = connect({ ...servers, good: await newServer() })
  const first = await run(['good__lookup'])
  expect(first.notices('server_unavailable').map(({ server }) => server)).toEqual(names)
  expect(contents(first)).toEqual(['ok'])

  // Once all six are due to be probed.
  await sleep(1000)
  expect(contents(await run(['good__lookup']))).toEqual(['ok'])
  await expect.poll(() => hanging).toBe(2)
})

test("a server's challenge can be handed to the SDK's OAuth code", async () => {
  const challenge = 'Bearer resource_metadata="https://crm.test/.well-known/r", scope="read"'
  const fault = (_, to) => Boolean(to.writeHead(401, { 'www-authenticate': challenge }).end())
  await (await withServer({ fault })).run()
  await expect
    .poll(() => stack.logs)
    .toContain('challenge {"resourceMetadataUrl":"https://crm.test/.well-known/r","scope":"read"}')
})

test.each([
  ['instructions', { instructions: 'x'.repeat(1e6) }],
  ['capabilities', { capabilities: { tools: {}, experimental: { a: { b: 'x'.repeat(1e6) } } } }],
])('the cache stays within its bound, for many users and long %s', async (_, long) => {
  const found = { supportedVersions: ['2026-07-28'], capabilities: { tools: {} }, ...long }
  const fault = on('server/discover', (to, id) => asJson(to).end(answer(id, found)))
  const { client } = await withServer({ fault, settings: { auth: 'user' } })
  for (let user = 0; user < 16; user++) {
    await client.run({ prompt: '[]', headers: { authorization: `Bearer token-${user}` } })
    expect(model.requests.at(-1).toolNames).toEqual(['s__lookup'])
  }
  const { entries, chars } = await (await stack.request('/cache')).json()
  expect(entries).toBeGreaterThan(5)
  expect(chars).toBeLessThan(11e6)
})
