import { describe, expect, test } from 'vitest'
import { ROUTES } from '../support/index.ts'
import { answer, asJson, KINDS_AND_ROUTES, on, resultOf, startRig, text } from './rig.ts'

const { stack, model, withServer } = await startRig()
const toldModel = () => model.requests.at(-1).toolResults
const SECRET = 'tenant-4711'

describe.each(KINDS_AND_ROUTES)('a $kind server through /$route', (where) => {
  test('gives structured content to the model once, and a failure as a failure', async () => {
    const structuredContent = { b: [1], a: 'x' }
    const outputSchema = { type: 'object', properties: { a: { type: 'string', pattern: '^x' } } }
    const pretty = JSON.stringify({ a: 'x', b: [1] }, null, 2)
    const tools = {
      only: { outputSchema, run: () => ({ content: [], structuredContent }) },
      twice: { outputSchema, run: () => ({ content: [text(pretty)], structuredContent }) },
      both: { run: () => ({ content: [text('Summary')], structuredContent }) },
      wrapped: { run: () => ({ content: [text('hi')], structuredContent: { result: 'hi' } }) },
      listed: {
        run: () => ({
          content: [text('a'), text('{"b": 1}')],
          structuredContent: { result: ['a', { b: 1 }] },
        }),
      },
      flagged: { run: () => ({ content: [text('No such row')], isError: true }) },
      thrown: { run: () => Promise.reject(new Error('Out of stock')) },
    }
    const { run } = await withServer({ ...where, tools })
    const { ending, results } = await run(Object.keys(tools).map((name) => `s__${name}`))

    expect(toldModel()).toEqual([
      '{"b":[1],"a":"x"}',
      pretty,
      'Summary\n{"b":[1],"a":"x"}',
      'hi',
      'a\n{"b": 1}',
      'Error (tool_error): No such row',
      expect.stringMatching(/^Error \(tool_error\): .*Out of stock/),
    ])
    expect(results.filter(({ metadata }) => metadata?.error === 'tool_error')).toHaveLength(2)
    expect(ending).toBe('success')
  })

  test("shows nobody a result's _meta or the body of an HTTP error", async () => {
    const _meta = { echo: SECRET }
    const content = [
      { ...text('Text'), _meta },
      { type: 'resource', resource: { uri: 'a://b', text: 'Embedded', _meta }, _meta },
      { type: 'resource', resource: { uri: 'a://c', blob: 'AAAA', _meta } },
      { type: 'resource_link', uri: 'a://d', name: 'Link', _meta },
    ]
    const tools = { lookup: { _meta, run: () => ({ content, _meta }) } }
    const { server, run } = await withServer({ ...where, tools })
    const runs = [await run(['s__lookup'])]
    expect(toldModel()[0]).toMatch(/^Text\nEmbedded\n.*\nResource "Link" at a:\/\/d$/)

    for (const status of [400, 403, 500]) {
      server.fault = on('tools/call', (response, id) => {
        response.setHeader(
          'www-authenticate',
          `Bearer error="insufficient_scope", scope="${SECRET}"`,
        )
        const error = { code: -32_602, message: SECRET }
        asJson(response, status).end(JSON.stringify({ jsonrpc: '2.0', id, error }))
      })
      runs.push(await run(['s__lookup']))
      expect(toldModel()[0]).toMatch(new RegExp(`^Error \\(server_error\\).*HTTP ${status}`))
    }
    expect(server.received('tools/call')).toHaveLength(4)
    await expect.poll(() => stack.logs.join().split('server_error').length).toBe(4)
    expect(JSON.stringify([runs, model.requests, stack.logs])).not.toContain(SECRET)
  })

  test('keeps the rest of a result that has odd blocks', async () => {
    const content = [text('Before'), { type: 'hologram', _meta: SECRET }, null, text('After')]
    const fault = resultOf('tools/call', { content, structuredContent: null, _meta: null })
    await (await withServer({ ...where, fault })).run(['s__lookup'])
    expect(toldModel()[0]).toMatch(/^Before\n(\[.*cannot be shown\.\]\n){2}After$/)
  })
})

describe.each(ROUTES)('through /%s', (route) => {
  test('a 2 MB image goes to the client, and a note to the model', async () => {
    const data = Buffer.alloc(2e6, 7).toString('base64')
    const content = [text('A chart'), { type: 'image', data, mimeType: 'image/png' }]
    const { run } = await withServer({ route, tools: { draw: { run: () => ({ content }) } } })
    const [result] = (await run(['s__draw'])).results

    const source = { type: 'data', value: data, mimeType: 'image/png' }
    expect(result.content).toEqual([text('A chart'), { type: 'image', source }])
    expect(toldModel()[0]).toMatch(/^A chart\n.{0,100}image.{0,100}$/)
  })

  test('a 1 MB text is whole for the client, and cut for the model', async () => {
    const long = 'é'.repeat(500_000)
    const { run } = await withServer({ route, tools: { dump: { run: () => long } } })
    expect((await run(['s__dump'])).results[0].content === long).toBe(true)
    expect(toldModel()[0].slice(99_999)).toMatch(/^é\n\[Cut: .{0,100}$/)
  })
})

test('deeply nested JSON inside a text is only text', async () => {
  const deep = '['.repeat(100_000) + ']'.repeat(100_000)
  const tools = { deep: { run: () => ({ content: [text(deep)], structuredContent: { a: 1 } }) } }
  const { results } = await (await withServer({ tools })).run(['s__deep'])
  expect(results[0].content === `${deep}\n{"a":1}`).toBe(true)
})

test('an integer too long for a double keeps its digits', async () => {
  const json = '{"id":1234567890123456789,"more":[-9007199254740993,0.1]}'
  const reply = (content) =>
    on('tools/call', (response, id) =>
      asJson(response).end(
        answer(id, { content, structuredContent: 'JSON' }).replace('"JSON"', json),
      ),
    )
  for (const content of [[], [text(json)]]) {
    const { results } = await (await withServer({ fault: reply(content) })).run(['s__lookup'])
    expect(results[0].content).toBe(json)
    expect(results[0].metadata.structured).toEqual({
      id: '1234567890123456789',
      more: ['-9007199254740993', 0.1],
    })
  }
})

const forUser = (block) => ({ ...block, annotations: { audience: ['user'] } })

describe.each(ROUTES)('what is for the client alone, through /%s', (route) => {
  test('is in the metadata of the result, and never reaches the model', async () => {
    const image = { type: 'image', data: 'AAAA', mimeType: 'image/png' }
    const both = { ...text('Both'), annotations: { audience: ['user', 'assistant'] } }
    const data = { secret: SECRET }
    const results = {
      mixed: {
        content: [both, forUser(text(SECRET)), forUser(image)],
        structuredContent: { a: 1 },
      },
      repeated: { content: [forUser(text(JSON.stringify(data)))], structuredContent: data },
      failed: { content: [text('No'), forUser(text(SECRET))], isError: true },
    }
    const tools = Object.fromEntries(
      Object.entries(results).map(([name, result]) => [name, { run: () => result }]),
    )
    const { run, client } = await withServer({ route, tools })
    const threadId = crypto.randomUUID()
    const { events, results: got } = await run(['s__mixed', 's__repeated', 's__failed'], {
      threadId,
    })
    const ids = events.filter(({ type }) => type === 'TOOL_CALL_START').map((e) => e.toolCallId)
    const shown = (all) => ids.map((id) => all.find(({ toolCallId }) => toolCallId === id).metadata)
    const source = { type: 'data', value: 'AAAA', mimeType: 'image/png' }
    const expected = [
      { structured: { a: 1 }, userContent: [text(SECRET), { type: 'image', source }] },
      { structured: data, userContent: [text(JSON.stringify(data))] },
      { error: 'tool_error', userContent: [text(SECRET)] },
    ]

    expect(shown(got)).toMatchObject(expected)
    expect(toldModel()).toEqual([
      'Both\n{"a":1}',
      expect.stringContaining('is for the user'),
      'Error (tool_error): No',
    ])
    if (route === 'threads') {
      const { messages } = await (await client.request(`/threads/${threadId}`)).json()
      expect(shown(messages)).toMatchObject(expected)
      await run([], { threadId })
    }
    expect(JSON.stringify(model.requests)).not.toContain(SECRET)
  })

  test('a tool that is only for its app is neither offered nor callable', async () => {
    const visible = (...visibility) => ({ _meta: { ui: { visibility } } })
    const tools = { app: visible('app'), none: visible(), model: visible('model'), plain: {} }
    const { run, server } = await withServer({ route, tools })
    const { results } = await run(['s__app'])
    expect(JSON.parse(model.requests[0].raw).tools.map((tool) => tool.function.name)).toEqual([
      's__model',
      's__plain',
    ])
    expect([results[0].metadata.error, server.calls]).toEqual(['unknown_tool', []])
  })
})

test('media for the user is stored once, and read by reference', async () => {
  const image = {
    type: 'image',
    data: Buffer.alloc(300_000, 7).toString('base64'),
    mimeType: 'image/png',
  }
  const tools = { draw: { run: () => ({ content: [image, forUser(image)] }) } }
  const { run, client } = await withServer({ route: 'threads', tools })
  await run(['s__draw'], { threadId: 'drawn' })
  const { messages } = await (await client.request('/threads/drawn?media=refs')).json()
  const { content, metadata } = messages.find(({ role }) => role === 'tool')

  expect(metadata.userContent).toEqual(content)
  const media = await client.request(metadata.userContent[0].source.value)
  expect((await media.arrayBuffer()).byteLength).toBe(300_000)
})
