import { describe, expect, test } from 'vitest'
import { ROUTES, startStack, userMessage } from '../support/index.ts'
import { approve, startChat, WRITE } from './pausing.ts'

const stack = await startStack({
  servers: { crm: { tools: { lookup: {}, save: WRITE } } },
  script: ({ prompt, step }) => {
    const tool = /lookup|save/.exec(JSON.stringify(prompt))
    return step === 0 && tool ? { call: `crm__${tool}` } : 'Done.'
  },
})
const { model } = stack
const NOTE = /^\[Note from the application: [^\]]*may be about something else[^\]]*\]/

const userContents = () =>
  model.requests
    .at(-1)
    .body.messages.flatMap(({ role, content }) => (role === 'user' ? [content] : []))
/** For each user message of the model's latest request, whether it begins with the note. */
const noted = () => userContents().map((content) => NOTE.test(content[0].text ?? content))

describe.each(ROUTES)('through /%s', (route) => {
  function newChat() {
    const chat = startChat(stack, { route })
    chat.messages.length = 0
    function say(content, record) {
      chat.messages.push(userMessage(content))
      return chat.run({ metadata: record ? { record } : {} })
    }
    return { ...chat, say }
  }

  // Each turn is a record, and "?" if the model looks it up. "-" is no record. "!" expects the note.
  test.each([
    'a? b?!',
    'a? a? a',
    'a b? b',
    'a? -!',
    '-? a!',
    'a? a b! b b? b',
    'a? b! c! c',
    'a? b! a b!',
    'a? b?! a?! a',
  ])('the note is where the metadata changed, and stays: %s', async (story) => {
    const chat = newChat()
    const expected = []
    for (const turn of story.split(' ')) {
      const before = model.requests.at(-1)?.body.messages ?? []
      await chat.say(
        turn.includes('?') ? 'lookup' : 'Hello',
        turn[0] !== '-' && `secret-${turn[0]}`,
      )
      expected.push(turn.includes('!'))
      expect(noted()).toEqual(expected)
      expect(model.requests.at(-1).body.messages.slice(0, before.length)).toEqual(before)
    }
  })

  test('the note names nothing, is not part of the chat, and the digest is salted', async () => {
    const [chat, other] = [newChat(), newChat()]
    const scopeOf = ({ results }) => results[0].metadata.scope
    const scope = scopeOf(await chat.say('lookup', 'secret-123'))
    expect(scopeOf(await other.say('lookup', 'secret-123'))).not.toBe(scope)

    const source = { type: 'data', value: 'AAAA', mimeType: 'image/png' }
    const parts = [
      { type: 'image', source },
      { type: 'text', text: 'And this?' },
    ]
    const { events } = await chat.say(parts, 'secret-456')
    expect(noted()).toEqual([false, true])
    expect(model.requests.at(-1).raw).not.toMatch(new RegExp(`secret|record|${scope.slice(0, 16)}`))
    const stored = await (await stack.request(`/threads/${chat.threadId}`)).text()
    expect(JSON.stringify(events) + stored).not.toMatch(/secret|Note from/)
  })

  test('the note is still there after an approval', async () => {
    const chat = newChat()
    await chat.say('lookup', 'a')
    const { interrupts } = await chat.say('save', 'b')
    await chat.run({ resume: interrupts.map(approve), metadata: { record: 'b' } })
    expect([noted(), model.requests.at(-1).toolResults]).toEqual([[false, true], ['ok']])
  })

  test('a turn that goes on under other metadata gets the note', async () => {
    const chat = newChat()
    await chat.say('lookup', 'a')
    chat.messages.pop()
    await chat.run({ metadata: { record: 'b' } })
    expect([noted(), model.requests.at(-1).toolResults]).toEqual([[true], ['ok']])
  })
})

test.each([
  ['keeps only the digests of results', ['assistant'], true],
  ['drops every digest', ['assistant', 'tool'], false],
])('a client of /agent that %s', async (_, stripped, expected) => {
  const chat = startChat(stack, {})
  chat.messages[0].content = 'lookup'
  await chat.run({ metadata: { record: 'a' } })
  for (const content of ['Hello', 'Again']) {
    for (const message of chat.messages)
      if (stripped.includes(message.role)) delete message.metadata
    chat.messages.push(userMessage(content))
    await chat.run({ metadata: { record: 'b' } })
    expect(noted().at(-1)).toBe(expected)
  }
})
