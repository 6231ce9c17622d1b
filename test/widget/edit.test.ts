import { describe, expect, test } from 'vitest'
import { startStack, steps } from '../support/index.ts'
import { contents, heldReply, openService } from './support.ts'

const hang = () => new Promise(() => {})
const tools = { read: {}, write: { annotations: {} }, slow: { annotations: {}, run: hang } }
const stack = await startStack({ servers: { crm: { tools } } })
const { model } = stack
const { crm } = stack.servers
const REFUSAL = { status: 400, body: { error: { message: 'No.' } } }
const echo = ({ prompt }) => `Re: ${prompt}`
const approve = (chat) => chat.respond(chat.interrupts.value[0].id, { approved: true })
const errorsOf = (chat) => chat.messages.value.flatMap(({ metadata }) => metadata?.error ?? [])

// A thread decides for itself what may go. Without one, the client must decide alike.
describe.each([true, false])('with persist: %s', (persist) => {
  async function startChat(script, ...texts) {
    model.script = script
    const chat = openService(stack.url, { persist })
    for (const text of texts) await chat.send(text)
    return { chat, firstId: chat.messages.value[0].id }
  }

  test('an edit replaces its message and all that follows, reads included', async () => {
    const { chat, firstId } = await startChat(steps({ call: 'crm__read' }), 'Pay 1000', 'Now')
    model.script = echo
    await chat.edit(firstId, 'Pay 10')
    expect(contents(chat)).toEqual(['Pay 10', 'Re: Pay 10'])
    expect(model.requests.at(-1).raw).not.toMatch(/Pay 1000|Now/)
  })

  test('a failed edit that changed only an attachment gives that back', async () => {
    const { chat, firstId } = await startChat(echo, 'Read this')
    const source = { type: 'data', mimeType: 'text/csv', value: 'YSxi' }
    const images = [{ type: 'document', source }]
    model.script = () => REFUSAL
    await chat.edit(firstId, 'Read this', images)
    expect(contents(chat)).toEqual(['Read this', 'Re: Read this'])
    expect(chat.draft.value.images).toEqual(images)
  })

  test('an edit that changes nothing, or names no user message, does nothing', async () => {
    const { chat, firstId } = await startChat(echo, 'One', 'Two')
    await chat.edit(firstId, 'One')
    await chat.edit(firstId, ' ')
    const answerId = chat.messages.value[1].id
    await expect(chat.edit(answerId, 'Mine')).rejects.toMatchObject({ code: 'not_found' })
    expect([contents(chat).length, model.requests.length]).toEqual([4, 2])
  })

  test('an edit may drop a write that waits for approval, but not one that was sent', async () => {
    const { chat, firstId } = await startChat(steps({ call: 'crm__write' }), 'Pay 1000')
    await chat.edit(firstId, 'Pay 10')
    await approve(chat)
    await expect(chat.edit(firstId, 'Pay 1')).rejects.toMatchObject({ code: 'has_effects' })
    expect(contents(chat)).toEqual(['Pay 10', undefined, 'ok', 'Done.'])
    expect([chat.draft.value.text, crm.calls.length]).toEqual(['Pay 1', 1])
  })

  test('a failed edit brings the chat back and keeps its text, which Try again uses', async () => {
    const { chat, firstId } = await startChat(echo, 'One', 'Two')
    model.script = () => ['So far', { fault: 'end' }]
    await chat.edit(firstId, 'First')
    expect(contents(chat)).toEqual(['One', 'Re: One', 'Two', 'Re: Two'])
    expect([chat.error.value.code, chat.draft.value.text]).toEqual(['model_stream_cut', 'First'])
    model.script = echo
    await chat.retry()
    expect([contents(chat), chat.draft.value.text]).toEqual([['First', 'Re: First'], ''])
  })

  test('an edit that is stopped stays', async () => {
    const { chat, firstId } = await startChat(echo, 'One')
    model.script = steps(heldReply().pieces)
    const editing = chat.edit(firstId, 'First')
    await expect.poll(() => contents(chat)).toEqual(['First', 'First half. '])
    await Promise.all([chat.stop(), editing])
    expect([contents(chat), chat.draft.value.text]).toEqual([['First', 'First half. '], ''])
  })

  test.each([
    ['is refused', REFUSAL],
    ['breaks off', ['Worse', { fault: 'end' }]],
  ])('a good answer stays if its retry %s', async (_, reply) => {
    const { chat } = await startChat(echo, 'One')
    model.script = () => reply
    await chat.retry()
    expect([contents(chat), !!chat.error.value]).toEqual([['One', 'Re: One'], true])
  })

  test('a write that is stopped stays, and the user and the model read that it may have run', async () => {
    const { chat } = await startChat(steps({ call: 'crm__slow' }), 'Pay')
    const turn = approve(chat)
    await expect.poll(() => crm.calls).toHaveLength(1)
    await Promise.all([chat.stop(), turn])
    await chat.retry()
    await chat.retry()
    expect([errorsOf(chat), contents(chat).at(-1)]).toEqual([['tool_interrupted'], 'Done.'])
    expect(model.requests.at(-1).toolResults).toEqual([expect.stringContaining('may have run')])
    expect(crm.calls).toHaveLength(1)
  })

  test('a message in place of an approval leaves a call that did not run', async () => {
    const script = ({ prompt }) => (prompt === 'Pay' ? { call: 'crm__write' } : 'Fine.')
    const { chat } = await startChat(script, 'Pay', 'Never mind', 'Thanks')
    expect(errorsOf(chat)).toEqual(['not_run'])
    expect(model.requests.at(-1).raw).not.toContain('may have run')
  })

  test('the model is told that the metadata has changed since a result', async () => {
    model.script = steps({ call: 'crm__read' })
    const chat = openService(stack.url, { persist, metadata: { mcp__id: 123 } })
    await chat.send('One')
    await chat.send('Two')
    expect(model.requests.at(-1).prompt).toBe('Two')
    chat.initialize({ metadata: { mcp__id: 456 } })
    await chat.send('Three')
    expect(model.requests.at(-1).prompt).toMatch(/.+\s+Three$/s)
  })
})
