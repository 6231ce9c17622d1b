import { describe, expect, test } from 'vitest'
import { ROUTES, startStack, userMessage } from '../support/index.ts'
import { expectRefusal } from './tokens.ts'

const MAX_BYTES = 8 * 1024 * 1024
const INVALID = { status: 422, code: 'invalid_body' }
const TOO_LARGE = { status: 413, code: 'body_too_large' }

/** A body whose other fields are given as JSON text. */
const bodyWith = (fields) => ({
  threadId: 't',
  body: `{"threadId":"t","runId":"${crypto.randomUUID()}",${fields}}`,
})
const HELLO = `"messages":[${JSON.stringify(userMessage('Hello'))}]`
const many = (json, count) => `[${`${json},`.repeat(count - 1)}${json}]`

describe('with the default limits', async () => {
  const stack = await startStack({ servers: { crm: {} } })

  test.each([
    'text/plain',
    'application/x-www-form-urlencoded',
    'application/jsonp',
    'text/plain; application/json',
    '',
  ])('the content type %j is refused', (type) =>
    expectRefusal(stack, { headers: { 'content-type': type } }, { status: 415 }),
  )

  test('a client that is still uploading gets its refusal, not a broken pipe', async () => {
    const body = Buffer.alloc(MAX_BYTES + 1, ' ')
    await expectRefusal(stack, { body }, TOO_LARGE)
    await expectRefusal(stack, { body, headers: { origin: 'https://other.test' } }, { status: 403 })
  })

  test('a length that is too large is refused though its body never comes', async () => {
    const headers = { 'content-length': `${MAX_BYTES + 1}` }
    const body = new ReadableStream({ start: (controller) => controller.enqueue(Buffer.from('{')) })
    expect(await stack.refusal({ headers, body })).toMatchObject(TOO_LARGE)
  })

  test('JSON may come with a charset and a byte-order mark', async () => {
    const headers = { 'content-type': 'Application/JSON; charset=UTF-8' }
    const run = await stack.run({ headers, body: `\ufeff${bodyWith(HELLO).body}` })
    expect(run.ending).toBe('success')
  })

  test.each(['', 'null', '[]', '"private"', '{"private', '{}{}'])(
    'the body %j is refused',
    (body) =>
      expectRefusal(
        stack,
        { body },
        { ...INVALID, detail: 'The body is not a valid JSON object.' },
      ),
  )

  test('each faulty field is named in a sentence that quotes no value', async () => {
    const messages = [userMessage('Hi'), userMessage([{ type: 'image', source: 'private' }])]
    const tools = [{ name: 'private tool' }]
    const { errors } = await stack.refusal({ runId: 7, messages, tools, resume: 'private' })
    expect(errors.map(({ message }) => message)).toEqual([
      'runId: Invalid input: expected string, received number',
      expect.stringMatching(/^messages\[1\]\.content.*: .*expected \w+/),
      expect.stringMatching(/^tools\[0\]\.name: expected up to 64 letters/),
      'resume: expected a list',
    ])
    expect(JSON.stringify(errors)).not.toContain('private')
  })

  test.each([
    ['arrays', '['.repeat(100_000) + ']'.repeat(100_000)],
    ['objects', `${'{"a":'.repeat(100_000)}1${'}'.repeat(100_000)}`],
  ])('%s nested 100,000 deep are refused', (_, json) =>
    expectRefusal(stack, bodyWith(`${HELLO},"state":${json}`), {
      ...INVALID,
      detail: expect.stringContaining('nested'),
    }),
  )

  test.each(ROUTES)('/%s takes 5,000 messages and no more', async (route) => {
    const messages = Array.from({ length: 5001 }, () => userMessage('Hi'))
    expect((await stack.refusal({ route, messages })).code).toBe('too_many_messages')
    expect(stack.upstreamRequests()).toEqual([])
    expect((await stack.run({ route, messages: messages.slice(1) })).ending).toBe('success')
  })

  const text = (length) => ({ type: 'text', text: 'x'.repeat(length) })
  const image = (source) => ({ type: 'image', source })

  test('the latest message must fit historyChars, counting its text alone', async () => {
    for (const prompt of ['x'.repeat(500_001), [text(250_000), text(250_001)]])
      await expectRefusal(stack, { prompt }, { status: 422, code: 'message_too_long' })

    const photo = image({ type: 'data', value: 'A'.repeat(600_000), mimeType: 'image/png' })
    const messages = [userMessage('x'.repeat(500_001)), userMessage([text(500_000), photo])]
    for (const route of ROUTES)
      expect((await stack.run({ route, messages })).ending).toBe('success')
  })

  const long = 'x'.repeat(1_000_000)
  test.each([
    ['mimeType', { prompt: [image({ type: 'data', value: 'AAAA', mimeType: long })] }],
    ['URL', { prompt: [image({ type: 'url', value: `https://example.com/${long}` })] }],
    ['page tool description', { tools: [{ name: 'tool', description: long }] }],
    ['page tool schema', { tools: [{ name: 'tool', parameters: { title: long } }] }],
  ])('a huge %s is refused, and the limit is named', (_, input) =>
    expectRefusal(stack, input, { ...INVALID, detail: expect.stringMatching(/\d{3} characters/) }),
  )

  const message = (fields) => `{"id":"m",${fields}}`
  const badParts = (count) => message(`"role":"user","content":${many('0', count)}`)
  const badCalls = (count) => message(`"role":"assistant","toolCalls":${many('0', count)}`)
  test.each([
    ['parts', (count) => `"messages":[${badParts(count)}]`],
    ['tool calls', (count) => `"messages":[${badCalls(count)}]`],
    ['parts in many messages', (count) => `"messages":${many(badParts(count / 5000), 5000)}`],
    ['tool calls in many messages', (count) => `"messages":${many(badCalls(count / 5000), 5000)}`],
    ['tools', (count) => `${HELLO},"tools":${many('0', count)}`],
    ['answers', (count) => `${HELLO},"resume":${many('0', count)}`],
  ])('invalid %s make one fault, and millions are not even parsed', async (_, fields) => {
    const listed = { ...INVALID, errors: [{ name: expect.any(String) }] }
    await expectRefusal(stack, bodyWith(fields(150_000)), listed)
    const request = bodyWith(fields(2_000_000))
    expect(request.body.length).toBeLessThan(MAX_BYTES)
    const detail = 'The body holds more than 200000 values.'
    expect(await stack.refusal(request)).toMatchObject({ ...INVALID, detail })
  })
})

describe('bodyBytes', async () => {
  const stack = await startStack({ vars: { LIMITS: { bodyBytes: 4000 } } })

  test.each(ROUTES)('holds to the byte on /%s, with or without a Content-Length', async (route) => {
    const ofBytes = (bytes, send) => {
      const { threadId, body } = bodyWith(
        `"messages":[${JSON.stringify(userMessage('€'.repeat(1000)))}]`,
      )
      return { route, threadId, body: send(body + ' '.repeat(bytes - Buffer.byteLength(body))) }
    }
    const whole = (text) => text
    const chunked = (text) => new Blob([text]).stream()
    const endless = new ReadableStream({
      async pull(controller) {
        await new Promise((resolve) => setTimeout(resolve, 5))
        controller.enqueue(Buffer.from(' '.repeat(1000)))
      },
    })

    for (const request of [ofBytes(4001, whole), ofBytes(4001, chunked), { route, body: endless }])
      expect(await stack.refusal(request)).toMatchObject(TOO_LARGE)
    expect(stack.upstreamRequests()).toEqual([])
    for (const send of [whole, chunked])
      expect((await stack.run(ofBytes(4000, send))).ending).toBe('success')
  })
})
