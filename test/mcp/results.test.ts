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
  }
})
