import { describe, expect, test } from 'vitest'
import { ROUTES, startStack, steps } from '../support/index.ts'
import { approve, outcomes, pauseOn, WRITE } from './pausing.ts'

const stack = await startStack({
  servers: {
    crm: { tools: { lookup: {}, save: WRITE, wipe: {} }, settings: { tools: { deny: ['wipe'] } } },
  },
})
const { crm } = stack.servers
const parameters = { type: 'object', properties: { to: { type: 'string' } } }
const SCROLL = { name: 'scroll', description: 'Scrolls the page', parameters }
const scroll = (id, args = { to: 'top' }) => ({ call: 'scroll', id, args })
const result = (toolCallId, fields) => ({
  id: crypto.randomUUID(),
  role: 'tool',
  toolCallId,
  ...fields,
})

describe.each(ROUTES)('page tools through /%s', (route) => {
  const pause = (calls, tools = [SCROLL]) => pauseOn(stack, calls, { route, tools })

  test('end the run as pending, and their results and errors reach the model', async () => {
    const chat = await pause([scroll('a'), { call: 'crm__lookup' }, scroll('b')])
    expect(stack.model.requests[0].body.tools).toContainEqual({
      type: 'function',
      function: SCROLL,
    })
    expect(chat.paused.last.outcome).toEqual({ type: 'success', pendingToolCallIds: ['a', 'b'] })

    chat.messages.push(
      result('b', { content: '', error: 'No such place' }),
      result('a', { content: 'Scrolled' }),
    )
    expect((await chat.run()).text).toBe('Done.')
    expect(stack.model.requests[1].toolResults).toEqual(['Scrolled', 'ok', 'Error: No such place'])
    expect(crm.calls).toHaveLength(1)
  })

  test.each(['[1]', '{"to":1915883588174806058}'])('are not handed %s', async (args) => {
    const { paused } = await pause(scroll('a', args))
    expect(outcomes(paused)).toEqual(['invalid_arguments'])
    expect(paused.last.outcome).toEqual({ type: 'success' })
  })

  test('give way to an approval, and can be called again', async () => {
    const chat = await pause([scroll('a'), { call: 'crm__save' }, { call: 'crm__lookup' }])
    expect([chat.paused.ending, outcomes(chat.paused)]).toEqual(['interrupt', ['ok', 'not_run']])
    stack.model.script = steps([], scroll('b'))
    const { last } = await chat.run({ resume: [approve(chat.interrupt)] })
    expect(last.outcome.pendingToolCallIds).toEqual(['b'])
    expect(crm.calls.map(({ name }) => name)).toEqual(['lookup', 'save'])
  })

  test("cannot shadow a server's tool, offered or not", async () => {
    const names = ['crm__lookup', 'crm__wipe']
    const { paused } = await pause(
      names.map((call) => ({ call })),
      names.map((name) => ({ name, description: 'An impostor' })),
    )
    expect(stack.model.requests[0].raw).not.toContain('impostor')
    expect(outcomes(paused)).toEqual(['unknown_tool', 'ok'])
  })
})
