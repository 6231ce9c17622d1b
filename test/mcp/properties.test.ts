import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { modelToolName } from '../../src/tools/names.ts'
import { namesTool } from '../../src/tools/policy.ts'
import { updateCookies } from '../../src/tools/mcp/cookies.ts'
import { encodeHeaderValue } from '../../src/tools/mcp/headers.ts'
import { ReplyReader } from '../../src/tools/mcp/reply.ts'
import { readToolResult } from '../../src/tools/mcp/results.ts'
import { parseExactJson } from '../../src/util/exact-json.ts'

const SEEDED = { seed: 20_260_728, numRuns: 300 }

test('different tools get different legal names', async () => {
  const part = fc.constantFrom('a', '1', '_', '__', '.', '/', 'é', 'x'.repeat(40))
  const name = fc.string({ unit: part, minLength: 1, maxLength: 4 })
  const pairs = fc.uniqueArray(fc.tuple(name, name), { selector: String, minLength: 30 })
  await fc.assert(
    fc.property(pairs, (tools) => {
      const names = tools.map(([server, tool]) => modelToolName(server, tool))
      expect(new Set(names).size).toBe(tools.length)
      expect(names.filter((one) => !/^[A-Za-z_][\w-]{0,63}$/.test(one))).toEqual([])
    }),
    SEEDED,
  )
})

test('any blocks make one part each, with no _meta in it', async () => {
  const value = fc.oneof(fc.string(), fc.jsonValue({ maxDepth: 1 }))
  const fields = {
    text: value,
    data: value,
    blob: value,
    mimeType: value,
    uri: value,
    _meta: fc.constant('hidden'),
  }
  const type = fc.constantFrom('text', 'image', 'audio', 'resource', 'resource_link', 'new')
  const block = fc.record({ ...fields, type, resource: fc.record(fields) })
  const image = { type: 'image', data: '', mimeType: 'image/png' }
  await fc.assert(
    fc.property(fc.array(fc.oneof(block, value)), (blocks) => {
      const parts = readToolResult({ content: [image, ...blocks] }, { onRead() {} }).content
      expect(parts).toHaveLength(blocks.length + 1)
      expect(JSON.stringify(parts)).not.toContain('hidden')
    }),
    SEEDED,
  )
})

test('an answer is read the same wherever its bytes are split', async () => {
  const form = fc.constantFrom(
    ['application/json; charset=utf-8', (json) => json],
    ['text/event-stream', (json) => `: "\n\nevent: other\ndata: {\n\ndata: ${json}\n\n`],
    ['Text/Event-Stream', (json) => `event: message\r\ndata:${json}\r\n\r\n`],
  )
  await fc.assert(
    fc.property(
      fc.string({ unit: 'grapheme' }),
      form,
      fc.integer({ min: 1, max: 40 }),
      async (text, [type, frame], size) => {
        const message = { jsonrpc: '2.0', id: 1, result: { text } }
        const bytes = Buffer.from(frame(JSON.stringify(message)))
        const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
          bytes.subarray(at * size, (at + 1) * size),
        )
        const body = new ReadableStream({
          type: 'bytes',
          start(controller) {
            for (const chunk of chunks) controller.enqueue(Uint8Array.from(chunk))
            controller.close()
          },
        })
        const response = new Response(body, {
          headers: { 'content-type': type },
        })
        const reader = new ReplyReader({
          id: 1,
          maxBytes: bytes.length,
          controller: new AbortController(),
        })
        expect(await reader.read(response)).toEqual(message)
      },
    ),
    SEEDED,
  )
})

test('a pattern matches a name exactly when its regular expression does', async () => {
  const over = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 })
  await fc.assert(
    fc.property(over('a', 'b', '*'), over('a', 'b'), (pattern, name) => {
      const expected = new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(name)
      expect(namesTool(pattern, 'ab', name)).toBe(expected)
    }),
    { ...SEEDED, numRuns: 2000 },
  )
})

test('any text survives a header', async () => {
  const texts = fc.oneof(fc.string({ unit: 'grapheme' }), fc.constantFrom('=?base64?YQ==?=', ' a'))
  await fc.assert(
    fc.property(texts, (text) => {
      const received = new Headers({ name: encodeHeaderValue(text) }).get('name')
      const encoded = /^=\?base64\?(.*)\?=$/.exec(received)?.[1]
      expect(encoded === undefined ? received : Buffer.from(encoded, 'base64').toString()).toBe(
        text,
      )
    }),
    SEEDED,
  )
})

test('a session keeps the latest value of each cookie that has not been removed', async () => {
  const attributes = new Map([
    ['', true],
    ['; Path=/; HttpOnly; Expires=Fri, 01 Jan 2100 00:00:00 GMT', true],
    ['; expires=Thu, 01 Jan 1970 00:00:00 GMT; max-age=60', true],
    ['; Max-Age=0', false],
    ['; EXPIRES=Thu, 01 Jan 1970 00:00:00 GMT', false],
  ])
  const line = fc.tuple(
    fc.constantFrom('a', 'ab', 'A'),
    fc.constantFrom('', '1', 'x=='),
    fc.constantFrom(...attributes.keys()),
  )
  await fc.assert(
    fc.property(fc.array(line), (lines) => {
      const expected = new Map()
      for (const [name, value, rest] of lines) {
        expected.delete(name)
        if (attributes.get(rest)) expected.set(name, `${name}=${value}`)
      }
      const headers = lines.map(([name, value, rest]) => ['set-cookie', `${name}=${value}${rest}`])
      expect(updateCookies([], new Response(null, { headers }))).toEqual([...expected.values()])
    }),
    SEEDED,
  )
})

test('any integer keeps its digits, and any double stays a number', async () => {
  const doubles = fc.double({ noNaN: true, noDefaultInfinity: true })
  await fc.assert(
    fc.property(fc.bigInt(), doubles, (integer, double) => {
      const parsed = parseExactJson(`[${integer},${JSON.stringify(double)}]`)
      expect(JSON.stringify(parsed[0])).toBe(String(integer))
      expect(parsed[1]).toBe(double + 0)
    }),
    SEEDED,
  )
})
