import { describe, expect, test } from 'vitest'
import { ROUTES, startStack } from '../support/index.ts'
import { answers, refusal, startChat, startProvider } from './provider.ts'
import { APIS, STREAMS, USAGE } from './streams.ts'

const provider = await startProvider()
const ODD_SCHEMA = {
  type: 'object',
  properties: {
    'filter[id]': { type: 'integer' },
    name: { type: 'string', pattern: '^[\\p{L} ]+$' },
    page: { type: 'object', properties: { $top: { type: 'number', format: 'int32' } } },
  },
  required: ['filter[id]'],
}
const stack = await startStack({
  entry: new URL('any-model.worker.ts', import.meta.url),
  servers: {
    crm: {
      tools: {
        dump: { run: ({ size, word = 'Start' }) => word.padEnd(size, 'x') },
        odd: { inputSchema: ODD_SCHEMA, annotations: {} },
      },
    },
  },
  vars: { MODEL_BASE_URL: provider.url },
})
const dump = (size, word?) => ({ name: 'crm__dump', args: { size, word } })
const texts = (items) => items.map(({ text }) => text)
const image = (value) => ({ type: 'image', source: { type: 'data', mimeType: 'image/png', value } })
const latest = () => provider.requests.at(-1)

/** Scripts a provider that refuses some requests, and otherwise follows the script. */
function refusing(isRefused, reply, script = answers()) {
  provider.script = (request) => (isRefused(request) ? reply : script(request))
}

const CASES = APIS.flatMap((api, index) => [
  [api, ROUTES[index % 2]],
  ...(index === 0 ? [[api, ROUTES[1]]] : []),
])

describe.each(CASES)('%s through /%s', (api, route) => {
  const newChat = () => startChat(stack, route, { headers: { 'x-model': api } })

  test('results beyond the window are shortened, in their turn and in the next', async () => {
    const chat = newChat()
    await chat.say('First')
    const tooLong = ({ raw }) => raw.length > 384_000
    const reply = refusal('the request exceeds the available context size')
    refusing(tooLong, reply, answers({ calls: Array(4).fill(dump(98_000)) }))
    expect((await chat.say('Dump')).text).toBe('Done.')
    expect(texts(latest().of('result'))).toEqual(
      Array(4).fill(expect.stringMatching(/^Startx{70000,}\n\[Cut/)),
    )

    refusing(tooLong, reply)
    const run = await chat.say('hello')
    expect([run.text, run.notices('history_trimmed')]).toEqual(['Done.', []])
    expect(texts(latest().of('user'))).toEqual(['First', 'Dump', 'hello'])
  })

  test('results beyond historyChars are shortened oldest first, and the chat stays', async () => {
    const chat = newChat()
    provider.script = answers(...Array(7).fill({ calls: [dump(100_000)] }), 'Shall I?')
    await chat.say('Dump')
    provider.script = answers()
    await chat.say('Yes, do it')
    expect(texts([...latest().of('user'), ...latest().of('assistant')])).toEqual([
      'Dump',
      'Yes, do it',
      'Shall I?',
    ])
    const sizes = latest()
      .of('result')
      .map(({ text }) => Math.ceil(text.length / 10_000))
    expect(sizes).toEqual([1, 1, 10, 10, 10, 10, 10])
  })

  test('a message that the window cannot hold fails alone, and old turns go last', async () => {
    const chat = newChat()
    refusing(({ raw }) => raw.length > 20_000, refusal('Input is too long for this model'))
    await chat.say('First')
    expect((await chat.say('x'.repeat(30_000))).ending).toBe('model_too_long')
    expect((await chat.say('Sorry')).text).toBe('Done.')
    expect(texts(latest().of('user'))).toEqual([
      'First',
      expect.stringMatching(/^x+\n\[Cut/),
      'Sorry',
    ])

    await chat.say('a'.repeat(12_000))
    const run = await chat.say('b'.repeat(12_000))
    expect([run.text, run.notices('history_trimmed')]).toEqual(['Done.', [{ keptMessages: 1 }]])
  })

  test('a length that is refused in words of no known provider is shortened too', async () => {
    const chat = newChat()
    const reply = refusal('Invalid parameter')
    refusing(({ raw }) => raw.length > 30_000, reply, answers({ calls: [dump(98_000)] }))
    expect((await chat.say('Dump')).text).toBe('Done.')
    refusing(({ raw }) => raw.length > 30_000, reply)
    expect((await chat.say('Hello')).text).toBe('Done.')
    expect(texts(latest().of('user'))).toEqual(['Dump', 'Hello'])

    provider.requests.length = 0
    provider.script = () => reply
    expect((await chat.say('Again')).ending).toBe('model_rejected')
    expect(provider.requests.length).toBeLessThan(10)
  })

  test('a new message follows a turn that failed after a call, or before any answer', async () => {
    const chat = newChat()
    provider.script = answers({ calls: [dump(5)] }, { status: 429 })
    expect((await chat.say('Dump')).ending).toBe('model_rate_limited')
    provider.script = () => ({ status: 429 })
    await chat.say('Hello?')
    provider.script = answers()
    expect((await chat.say('Anyone?')).text).toBe('Done.')
    expect(latest().order).toBe('user call result assistant user assistant user')
  })

  test('a tool with an odd pattern and odd names works, and only the model sees other names', async () => {
    provider.script = ({ tools, step }) => {
      const { required, properties } = tools.find(({ name }) => name === 'crm__odd').schema
      const [top] = Object.keys(properties.page.properties)
      const args = { [required[0]]: 7, name: required[0], page: { [top]: 5 } }
      return step ? 'Done.' : { calls: [{ name: 'crm__odd', args }] }
    }
    const chat = newChat()
    const paused = await chat.say('Go')
    expect((await chat.approve(paused)).text).toBe('Done.')
    const alias = expect.stringMatching(/^filter_id_/)
    const real = { 'filter[id]': 7, name: alias, page: { $top: 5 } }
    expect(JSON.parse(paused.messages[0].toolCalls[0].function.arguments)).toEqual(real)
    expect(stack.servers.crm.calls).toMatchObject([{ arguments: real }])
    expect(Object.keys(latest().of('call')[0].args)).toEqual([alias, 'name', 'page'])
    expect(provider.requests).toHaveLength(2)
  })

  test('a schema that is still refused is offered in plain form, for the whole run', async () => {
    const hasFormat = ({ tools }) =>
      tools.some(({ schema }) => JSON.stringify(schema).includes('int32'))
    refusing(hasFormat, refusal('Invalid schema: unknown format'), answers({ calls: [dump(5)] }))
    expect((await newChat().say('Go')).text).toBe('Done.')
    expect(provider.requests).toHaveLength(3)
    expect(latest().tools[1]).toMatchObject({
      description: expect.stringContaining('int32'),
      schema: { properties: { name: { type: 'string' } } },
    })
  })

  test('a schema that is refused with no word of why is offered in plain form', async () => {
    const reply = refusal('Request contains an invalid argument.')
    refusing(({ tools }) => JSON.stringify(tools[1].schema).includes('int32'), reply)
    expect((await newChat().say('Go')).text).toBe('Done.')
    expect(provider.requests).toHaveLength(2)
  })

  test.each([
    refusal('Bad request'),
    refusal('No endpoints found that support image input', 404),
    refusal('image input is not supported', 500),
  ])('an image that is refused with %j is skipped, and model and user are told', async (reply) => {
    refusing(({ of }) => of('user').some(({ images }) => images.length > 0), reply)
    const chat = newChat()
    const run = await chat.say([{ type: 'text', text: 'See' }, image('AAAA')])
    expect([run.text, run.notices('content_skipped')]).toEqual(['Done.', [{ kinds: ['image'] }]])
    expect(latest().prompt).toMatch(/^See\n\[An image/)

    const next = await chat.say('Never mind')
    expect([next.text, next.notices('content_skipped')]).toEqual(['Done.', []])
  })

  test('a schema, an image and a length that are all refused are each dealt with', async () => {
    provider.script = ({ raw, tools, of }) => {
      if (of('user').some(({ images }) => images.length > 0))
        return refusal('image input is not supported', 500)
      if (JSON.stringify(tools[1].schema).includes('int32'))
        return refusal('JSON schema conversion failed')
      return raw.length > 9000 ? refusal('exceeds the available context size') : 'Done.'
    }
    const chat = newChat()
    expect((await chat.say('x'.repeat(9000))).ending).toBe('model_too_long')
    expect((await chat.say([image('AAAA')])).text).toBe('Done.')
  })

  test('an earlier image that is refused does not cost the latest one', async () => {
    refusing(({ raw }) => raw.includes('BROKEN'), refusal('Could not process image'))
    const chat = newChat()
    await chat.say([image('BROKEN')])
    expect((await chat.say([image('GOOD')])).notices('content_skipped')).toEqual([])
    expect(latest().raw).toContain('GOOD')
  })

  test('a Word file and a recording are skipped, and model and user are told', async () => {
    const source = { type: 'data', mimeType: 'application/msword', value: 'JVBERi0x' }
    const chat = newChat()
    const run = await chat.say([
      { type: 'document', source },
      { type: 'audio', source },
    ])
    expect(run.notices('content_skipped')).toEqual([{ kinds: ['document', 'audio'] }])
    expect((await chat.say('Well?')).text).toBe('Done.')
    expect(latest().of('user')[0].text).toMatch(/^\[A document.*\n\[A recording/)
    expect(latest().raw).not.toContain(source.value)
  })

  test.each([
    refusal('The block is bound to a different conversation.'),
    refusal("Item with id 'rs_1' not found. Items are not persisted.", 404),
  ])(
    'reasoning that is refused with %j is left out, and new reasoning still goes back',
    async (reply) => {
      const chat = newChat()
      provider.script = answers({ think: 'Old', text: 'Hi' })
      await chat.say('One')
      refusing(({ raw }) => raw.includes('Old'), reply, answers({ think: 'New', calls: [dump(5)] }))
      expect((await chat.say('Two')).text).toBe('Done.')
      expect(texts(latest().of('reasoning'))).toEqual(['New'])
      expect(provider.requests).toHaveLength(4)
    },
  )

  test.each([
    ['message', 'Poison', [], refusal('No', 400, { code: 'content_filter' })],
    ['result', 'Dump', [{ calls: [dump(9, 'Poison')] }], refusal('Odd')],
  ])(
    'a %s that is refused fails its own turn, and no later one',
    async (_, prompt, replies, reply) => {
      const isPoisoned = ({ items }) => items.some(({ text }) => text?.includes('Poison'))
      const chat = newChat()
      refusing(isPoisoned, reply, answers(...replies))
      expect((await chat.say(prompt)).ending).toMatch(/^model_(content_filter|rejected)$/)
      refusing(isPoisoned, reply)
      expect((await chat.say('Hello')).text).toBe('Done.')
    },
  )

  test("another provider's call ids are replaced for one that wants nine characters", async () => {
    const chat = newChat()
    provider.script = answers({ calls: [dump(5)] })
    await chat.say('Dump')
    refusing(
      ({ of }) => of('call').some(({ id }) => !/^[a-z\d]{9}$/i.test(id)),
      refusal('Tool call id must have a length of 9'),
    )
    expect((await chat.say('Hello')).text).toBe('Done.')
  })

  test.each([
    [{}, 'model_empty'],
    [{ text: ' \n' }, 'model_empty'],
    [{ think: 'Hm' }, 'model_empty'],
    [refusal('Failed to call a function', 400, { code: 'tool_use_failed' }), 'model_error'],
  ])('%j after a result gets another try, then %s', async (reply, code) => {
    const failures = [reply]
    provider.script = ({ step }) => (step ? (failures.shift() ?? 'Done.') : { calls: [dump(5)] })
    const run = await newChat().say('Dump')
    expect(run.text).toBe('Done.')
    expect(run.last.usage[0].inputTokens).toBe(USAGE.inputTokens * (reply.status ? 2 : 3))

    provider.requests.length = 0
    provider.script = () => reply
    expect((await newChat().say('Hi')).ending).toBe(code)
    expect(provider.requests).toHaveLength(2)
  })

  test('a <think> block is reasoning', async () => {
    provider.script = () => '<think>Hm</think>\n\nHi'
    expect((await newChat().say('Hi')).messages).toMatchObject([
      { role: 'reasoning', content: 'Hm' },
      { role: 'assistant', content: 'Hi' },
    ])
  })
})

test('arguments whose end comes only with the whole call are shown as they will run', async () => {
  const whole = '{"size":5}'
  const events = STREAMS.responses({ calls: [{ id: 'c', name: 'crm__dump', args: whole }] })
  events.find(({ type }) => type.endsWith('arguments.delta')).delta = whole.slice(0, 5)
  provider.script = answers({ events })
  const run = await stack.run({ headers: { 'x-model': 'responses' } })
  expect(run.messages[0].toolCalls[0].function.arguments).toBe(whole)
})

test.each(['chat-completions', 'messages'])(
  'on %s, arguments that come as an object keep their digits',
  async (api) => {
    const args = { size: 5, id: JSON.rawJSON('1915883588174806058') }
    let events = STREAMS[api]({ calls: [{ id: 'c', name: 'crm__dump' }] })
    if (api === 'messages') {
      events.find(({ content_block }) => content_block).content_block.input = args
      events = events.filter(({ type }) => type !== 'content_block_delta')
    } else events[1].choices[0].delta.tool_calls[0].function.arguments = args
    provider.script = answers({ events })
    await stack.run({ headers: { 'x-model': api } })
    expect(stack.servers.crm.received('tools/call')[0].raw).toContain('"id":1915883588174806058')
  },
)

test.each([
  [
    'thinking is enabled but reasoning_content is missing in assistant tool call message at index 1',
    ({ reasoning_content }) => reasoning_content,
  ],
  [
    'Function call is missing a thought_signature in functionCall parts.',
    ({ tool_calls }) => !tool_calls || tool_calls[0].extra_content?.google.thought_signature,
  ],
])("another model's chat goes on at a provider that says %j", async (words, isTaken) => {
  const chat = startChat(stack, 'threads', { headers: { 'x-model': 'messages' } })
  provider.script = answers({ calls: [dump(5)] })
  await chat.say('Dump')
  refusing(
    ({ body }) => !body.messages.filter(({ role }) => role === 'assistant').every(isTaken),
    refusal(words),
  )
  const run = await chat.say('Hello', { headers: { 'x-model': 'chat-completions' } })
  expect(run.text).toBe('Done.')
})
