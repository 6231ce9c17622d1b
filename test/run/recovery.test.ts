import { describe, expect, test } from 'vitest'
import { ROUTES, startStack, userMessage } from '../support/index.ts'
import { approve, cancel, outcomes, pauseOn, WRITE } from './pausing.ts'

const stack = await startStack({
  servers: { crm: { tools: { save: WRITE, dump: { run: () => 'x'.repeat(6000) } } } },
  vars: { LIMITS: { historyChars: 5000 } },
})
const { model, servers } = stack
const SAVE = { call: 'crm__save' }

describe.each(ROUTES)('through /%s', (route) => {
  test.each([false, true])(
    'a turn that fails after a write goes on from its result (stale cancel: %s)',
    async (stale) => {
      const chat = await pauseOn(stack, SAVE, { route })
      model.script = () => ['Half an', { fault: 'end' }]
      expect((await chat.run({ resume: [approve(chat.interrupt)] })).ending).toBe(
        'model_stream_cut',
      )

      model.script = () => 'Saved.'
      chat.messages.pop()
      // HttpAgent insists on covering an interrupt until a run has finished.
      const resume = stale ? [cancel(chat.interrupt)] : undefined
      expect((await chat.run({ resume })).text).toBe('Saved.')
      expect(model.requests.at(-1).body.messages.slice(2)).toMatchObject([{ content: 'ok' }])
      expect(servers.crm.calls).toHaveLength(1)
    },
  )

  test('a new message cancels a pause whose turn no longer fits the history', async () => {
    const chat = await pauseOn(stack, [{ call: 'crm__dump' }, SAVE], { route })
    model.script = () => 'Fine.'
    await chat.run({ messages: [...chat.messages, userMessage('No, do not')] })
    const late = await chat.refusal({ resume: [approve(chat.interrupt)] })
    expect(late.code).toBe('unknown_interrupt')
  })

  test('an approved call asks its server again, though another run found it down', async () => {
    const { crm } = servers
    const [first, second] = [
      await pauseOn(stack, SAVE, { route }),
      await pauseOn(stack, SAVE, { route }),
    ]
    crm.fault = (_, response) => Boolean(response.writeHead(503).end())
    const failed = await first.run({ resume: [approve(first.interrupt)] })
    expect(failed.results[0].content).toMatch(/server_error.*did not run/)

    crm.fault = undefined
    expect(outcomes(await second.run({ resume: [approve(second.interrupt)] }))).toEqual(['ok'])
    expect(crm.calls).toHaveLength(1)
  })
})
