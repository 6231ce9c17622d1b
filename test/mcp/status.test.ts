import { expect, test } from 'vitest'
import { readProblem, refusingUrl, startStack } from '../support/index.ts'

const answering = (status, headers) => (_, response) =>
  Boolean(response.writeHead(status, headers).end('private body'))
const tools = { a: {}, b: {}, c: {} }
const stack = await startStack({
  servers: {
    uncached: { tools, settings: { headers: { Authorization: 'Bearer ${KEY}' } } },
    hinted: { tools, cacheHint: { ttlMs: 30_000 }, settings: { tools: { deny: ['a'] } } },
    stateless: { kind: 'legacy-stateless', settings: { toolsTtlSeconds: 5 } },
    stateful: { kind: 'legacy-sessions', settings: { metadata: { require: ['tenant'] } } },
    locked: { fault: answering(403) },
    missing: { fault: answering(404) },
    website: { fault: answering(200, { 'content-type': 'text/html' }) },
    gone: { settings: { url: await refusingUrl() } },
  },
  vars: { KEY: 'private-key' },
})

const readStatus = async () => (await stack.request('/status')).json()

test('/status says how each server is, and nothing of where it is or how it is reached', async () => {
  const down = (reason) => ({ reachable: false, reason, hint: expect.any(String) })
  const modern = { reachable: true, protocolVersion: '2026-07-28' }
  const legacy = { reachable: true, protocolVersion: '2025-11-25', tools: 1 }
  const status = await readStatus()
  expect(status.servers).toEqual({
    uncached: {
      ...modern,
      tools: 3,
      toolsTtlSeconds: 0,
      hint: expect.stringContaining('toolsTtlSeconds'),
    },
    hinted: { ...modern, tools: 2, toolsTtlSeconds: 30 },
    stateless: { ...legacy, toolsTtlSeconds: 5 },
    stateful: { ...legacy, toolsTtlSeconds: 60 },
    locked: down('unauthorized'),
    missing: down('http_error'),
    website: down('invalid_response'),
    gone: down('unreachable'),
  })
  expect(JSON.stringify(status)).not.toMatch(/127\.0\.0\.1|private/)
  expect(stack.model.requests).toEqual([])
  await expect.poll(() => stack.servers.stateful.sessions.size).toBe(0)
})

test('/status asks afresh, whatever is cached', async () => {
  await readStatus()
  stack.servers.hinted.fault = answering(500)
  stack.servers.locked.fault = undefined
  expect((await readStatus()).servers).toMatchObject({
    hinted: { reachable: false },
    locked: { reachable: true },
  })
})

test('/status needs the identity of a run, /health needs none, and neither then asks upstream', async () => {
  const guarded = await startStack({
    servers: { s: {} },
    vars: { AUTH: { secret: 's'.repeat(32) } },
  })
  expect(await readProblem(await guarded.request('/status'))).toMatchObject({ status: 401 })
  expect((await guarded.request('/health')).status).toBe(200)
  expect(guarded.upstreamRequests()).toEqual([])
})
