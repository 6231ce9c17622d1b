import { describe, expect, test } from 'vitest'
import {
  answer,
  asEvents,
  asJson,
  event,
  flood,
  KINDS_AND_ROUTES,
  on,
  startRig,
  text,
} from './rig.ts'

// The time limits stay at a minute and more, so a call that waited for one would fail its test.
const { withServer } = await startRig({ bodyBytes: 400_000 })

const OK = { content: [text('ok')] }
const deep = (id) =>
  answer(id, { structuredContent: 0 }).replace(':0', `:${'['.repeat(1e5)}${']'.repeat(1e5)}`)
const progressOf = ({ body }) => {
  const params = { progressToken: body.params._meta.progressToken, progress: 1 }
  return event(JSON.stringify({ jsonrpc: '2.0', method: 'notifications/progress', params }))
}

const REPLIES = {
  tool_connection_lost: {
    'a dropped connection': (to) => to.destroy(),
    'a stream that ends': (to) => asEvents(to).end(': bye\n\n'),
    'a stream that is cut': (to) => asEvents(to).write('data: {"json', () => to.destroy()),
    'a stream that cannot be resumed': (to) => asEvents(to).end('id: 1\ndata: \n\n'),
    'JSON that is cut': (to) => asJson(to).write('{"json', () => to.destroy()),
  },
  server_error: {
    'garbage events': (to) => asEvents(to).end(event('<html>')),
    'garbage on an open stream': (to) => asEvents(to).write(event('{"oops":')),
    'a wrong id on an open stream': (to) => asEvents(to).write(event(answer('other', OK))),
    'a wrong id in JSON': (to) => asJson(to).end(answer('other', OK)),
    'JSON with no answer': (to) => asJson(to).end('{"jsonrpc":"2.0","method":"notifications/x"}'),
    'an empty batch': (to) => asJson(to).end('[]'),
    'a result that is no object': (to, id) => asJson(to).end(`{"id":${id},"result":7}`),
    'broken JSON': (to) => asJson(to).end('{'),
    HTML: (to) => to.writeHead(200, { 'content-type': 'text/html' }).write('<p>'),
    202: (to) => to.writeHead(202).end(),
    204: (to) => to.writeHead(204).end(),
    'an endless 503': (to) => flood(to.writeHead(503), 'x'.repeat(50_000)),
  },
  result_too_large: {
    'endless JSON': (to) => flood(asJson(to), ' '.repeat(50_000)),
    'an endless event': (to) => flood(asEvents(to), `data: ${'x'.repeat(50_000)}\n`),
    'endless comments': (to) => flood(asEvents(to), `:${'x'.repeat(50_000)}\n\n`),
    'deep JSON': (to, id) => asJson(to).end(deep(id)),
    'a deep event after a stray quote': (to, id) => asEvents(to).end(`: "\n\n${event(deep(id))}`),
  },
  ok: {
    'garbage, then the answer': (to, id) => asEvents(to).end(event('?') + event(answer(id, OK))),
    'an answer on a stream left open': (to, id) => asEvents(to).write(event(answer(id, OK))),
    'an answer in a batch': (to, id) => asJson(to).end(`[${answer(id, OK)}]`),
    'an id as a string': (to, id) => asJson(to).end(answer(`${id}`, OK)),
    'a null error': (to, id) => asJson(to).end(answer(id, OK).replace('{', '{"error":null,')),
  },
}

describe.each(KINDS_AND_ROUTES)('a $kind server through /$route', (where) => {
  test('each odd reply settles its own call at once, and none is sent again', async () => {
    const cases = Object.entries(REPLIES).flatMap(([code, replies]) =>
      Object.entries(replies).map(([name, respond]) => ({ code, name, respond })),
    )
    const responses = []
    const respond = on('tools/call', (response, id, { body }) => {
      responses.push(response)
      return cases[body.params.arguments.index].respond(response, id)
    })
    const fault = (request, response) =>
      request.method === 'GET' ? Boolean(response.writeHead(404).end()) : respond(request, response)
    const { server, run } = await withServer({ ...where, fault })
    const told = await Promise.all(
      cases.map(async ({ name }, index) => {
        const { ending, results } = await run([{ call: 's__lookup', args: { index } }])
        const { content } = results[0]
        return {
          name,
          ending,
          code: /^Error \((\w+)\).*may have run/.exec(content)?.[1] ?? content,
        }
      }),
    )
    expect(told).toEqual(cases.map(({ name, code }) => ({ name, code, ending: 'success' })))
    expect(server.received('tools/call')).toHaveLength(cases.length)
    await expect.poll(() => responses.filter((response) => !response.closed).length).toBe(0)
  })

  test('endless progress fails its call, and little of it reaches the client', async () => {
    const fault = on('tools/call', (to, _, request) =>
      flood(asEvents(to), progressOf(request).repeat(100)),
    )
    const run = await (await withServer({ ...where, fault })).run(['s__lookup'])
    expect(run).toMatchObject({
      ending: 'success',
      results: [{ metadata: { error: 'result_too_large' } }],
    })
    expect(run.notices('tool_progress').length).toBeLessThan(400)
  })
})

test("a server's endless requests get a bounded number of answers", async () => {
  const ping = event('{"jsonrpc":"2.0","id":"p","method":"ping"}')
  const fault = on('tools/call', (to) => flood(asEvents(to), ping.repeat(100)))
  const { server, run } = await withServer({ kind: 'legacy-sessions', fault })
  expect((await run(['s__lookup'])).results).toMatchObject([
    { metadata: { error: 'result_too_large' } },
  ])
  expect(server.requests.filter(({ body }) => body?.id === 'p').length).toBeLessThanOrEqual(100)
})

test('a legacy stream that is cut is resumed from its last event, without a second call', async () => {
  const { server, run } = await withServer({ kind: 'legacy-sessions' })
  const cut = on('tools/call', (to) => asEvents(to).end('id: e1\ndata: \n\n'))
  server.fault = (request, response) => {
    if (request.headers['last-event-id'] !== 'e1') return cut(request, response)
    asEvents(response).end(event(answer(server.received('tools/call')[0].body.id, OK)))
    return true
  }
  expect((await run(['s__lookup'])).results).toMatchObject([{ content: 'ok' }])
  expect(server.received('tools/call')).toHaveLength(1)
})
