import { describe, expect, test } from 'vitest'
import { startStack, steps } from '../support/index.ts'
import { contents, heldReply, openService, startNetwork } from './support.ts'

const stack = await startStack({ servers: { crm: { tools: { write: { annotations: {} } } } } })
const { model } = stack
const WRITE = { call: 'crm__write' }

describe.each([true, false])('with persist: %s', (persist) => {
  async function failToSend(text, typedMeanwhile = '') {
    const network = await startNetwork(stack.url)
    const chat = openService(network.url, { persist })
    await chat.send('First')
    network.drops = () => true
    const sending = chat.send(text)
    chat.draft.value.text = typedMeanwhile
    await expect(sending).rejects.toMatchObject({ code: 'offline' })
    network.drops = () => false
    return chat
  }

  test.each([
    ['Pay 10', ['First', 'Pay 10']],
    ['', ['First']],
  ])('retry sends the draft as it is now: %j', async (edited, prompts) => {
    const chat = await failToSend('Pay 1000')
    chat.draft.value.text = edited
    await chat.retry()
    expect(model.requests.map(({ prompt }) => prompt)).toEqual(prompts)
    expect([chat.error.value, chat.draft.value.text]).toEqual([undefined, ''])
  })

  test('a message that fails returns ahead of what was typed meanwhile', async () => {
    const chat = await failToSend('A long message', 'a')
    expect(chat.draft.value.text).toBe('A long message\na')
  })

  test.each(['an error', 'a stop'])('after %s, retry does not repeat a write', async (cause) => {
    model.script = steps(
      WRITE,
      cause === 'a stop' ? heldReply('So far').pieces : ['So far', { fault: 'end' }],
    )
    const chat = openService(stack.url, { persist })
    await chat.send('Go')
    const turn = chat.respond(chat.interrupts.value[0].id, { approved: true })
    await expect.poll(() => contents(chat)).toContain('So far')
    if (cause === 'a stop') await chat.stop()
    await turn

    model.script = steps(WRITE, 'Written.')
    await chat.retry()
    expect(contents(chat)).toEqual(['Go', undefined, 'ok', 'Written.'])
    expect(model.requests.at(-1).raw).not.toContain('So far')
    expect(stack.servers.crm.calls).toHaveLength(1)

    // A finished answer is replaced too, but only from the write on.
    model.script = steps(WRITE, 'Written, in other words.')
    await chat.retry()
    expect(contents(chat)).toEqual(['Go', undefined, 'ok', 'Written, in other words.'])
    expect([chat.status.value, stack.servers.crm.calls.length]).toEqual(['idle', 1])
  })
})
