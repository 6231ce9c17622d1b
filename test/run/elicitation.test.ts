import { describe, expect, test } from 'vitest'
import { mayHaveRun } from '../../src/protocol/results.ts'
import { claimAnswers } from '../../src/run/resume.ts'
import { digestJson } from '../../src/util/json.ts'
import { resultOf } from '../mcp/rig.ts'
import { ROUTES, startStack } from '../support/index.ts'
import { approve, cancel, outcomes, pauseOn, resolve, WRITE } from './pausing.ts'

const stack = await startStack({ servers: { crm: {} } })
const { crm } = stack.servers

const SCHEMA = {
  type: 'object',
  properties: {
    name: { type: 'string', minLength: 2 },
    seats: { type: 'integer', minimum: 1, default: 2 },
    urgent: { type: 'boolean', default: false },
    tags: { type: 'array', items: { type: 'string', enum: ['a', 'b'] } },
  },
  required: ['name', 'seats'],
}

const form = (requestedSchema = SCHEMA) => ({
  method: 'elicitation/create',
  params: { mode: 'form', message: 'Who is it for?', requestedSchema },
})

/** Gives the server a tool that asks each of these in turn, and then returns "Booked". */
function asking(rounds, tool = {}) {
  const run = (_, { requestState = '0' }) => {
    const round = Number(requestState)
    if (round === rounds.length) return 'Booked'
    return {
      resultType: 'input_required',
      inputRequests: rounds[round],
      requestState: `${round + 1}`,
    }
  }
  crm.tools = { book: { ...tool, run } }
}

const sent = () => crm.received('tools/call').map(({ body }) => body.params)
const accepted = (content) => ({ action: 'accept', content })

describe.each(ROUTES)('elicitation through /%s', (route) => {
  const metadata = { record: 7 }
  const call = { call: 'crm__book', args: { day: 1 }, id: 'booking' }
  const pause = () => pauseOn(stack, call, { route, metadata })

  test('shows the form, refuses bad answers, and sends a good one with its defaults', async () => {
    asking([{ who: form() }])
    const chat = await pause()
    expect(chat.interrupts).toMatchObject([
      {
        reason: 'input_required',
        toolCallId: 'booking',
        message: 'Who is it for?',
        responseSchema: SCHEMA,
      },
    ])

    const good = { name: 'Al', tags: ['b'] }
    const changes = [
      { name: 'A' },
      { seats: '2' },
      { tags: ['c'] },
      { extra: { nested: 1 } },
      { name: 'x'.repeat(64_000) },
    ]
    for (const payload of [
      undefined,
      'Al',
      [],
      ...changes.map((change) => ({ ...good, ...change })),
    ]) {
      const { code } = await chat.refusal({ resume: [resolve(chat.interrupt, payload)] })
      expect(code).toBe('invalid_answer')
    }
    const resume = [resolve(chat.interrupt, good)]
    expect((await chat.refusal({ resume, metadata: {} })).code).toBe('metadata_changed')

    expect(outcomes(await chat.run({ resume }))).toEqual(['Booked'])
    expect(sent()).toMatchObject([
      {},
      { arguments: { day: 1 }, _meta: metadata, requestState: '1' },
    ])
    expect(sent()[1].inputResponses).toEqual({
      who: accepted({ ...good, seats: 2, urgent: false }),
    })
  })

  test('follows an approval, over several rounds of several forms', async () => {
    asking([{ who: form(), other: form() }, undefined, { last: form() }], WRITE)
    const chat = await pause()
    const [who, other] = (await chat.run({ resume: [approve(chat.interrupt)] })).interrupts
    const content = { name: 'Al', seats: 3, urgent: true }
    const next = await chat.run({ resume: [cancel(other), resolve(who, content)] })
    const end = await chat.run({ resume: [resolve(next.interrupts[0], content)] })

    expect([end.text, outcomes(end)]).toEqual(['Done.', ['Booked']])
    expect(
      sent().map(({ requestState, inputResponses }) => [requestState, inputResponses]),
    ).toEqual([
      [undefined, undefined],
      ['1', { who: accepted(content), other: { action: 'cancel' } }],
      ['2', undefined],
      ['3', { last: accepted(content) }],
    ])
    expect(stack.model.requests).toHaveLength(2)
  })

  test('takes a form whose bound is a 64-bit integer', async () => {
    const maximum = JSON.rawJSON('9223372036854775807')
    const schema = { type: 'object', properties: { seats: { type: 'integer', maximum } } }
    const result = { resultType: 'input_required', inputRequests: { who: form(schema) } }
    asking([])
    crm.fault = resultOf('tools/call', result)
    const chat = await pause()
    crm.fault = undefined
    const run = await chat.run({ resume: [resolve(chat.interrupt, { seats: 3 })] })
    expect(outcomes(run)).toEqual(['Booked'])
  })

  test('tells the server of a cancelled form', async () => {
    asking([{ who: form() }])
    const chat = await pause()
    await chat.run({ resume: [cancel(chat.interrupt)] })
    expect(sent()[1].inputResponses).toEqual({ who: { action: 'cancel' } })
  })

  test('leaves out a field that the user cleared, and names the fields that are wrong', async () => {
    asking([{ who: form() }])
    const chat = await pause()
    const wrong = { name: 'A', seats: null, urgent: true }
    const { errors } = await chat.refusal({ resume: [resolve(chat.interrupt, wrong)] })
    expect(errors.map(({ name }) => name)).toEqual(['name', 'seats'])
    await chat.run({ resume: [resolve(chat.interrupt, { name: 'Al', urgent: null })] })
    expect(sent()[1].inputResponses).toEqual({ who: accepted({ name: 'Al', seats: 2 }) })
  })

  test('tells the server of a declined form, and its giving up is no failure', async () => {
    asking([{ who: form() }])
    const chat = await pause()
    crm.tools = { book: { run: () => ({ content: [], isError: true }) } }
    const decline = { ...cancel(chat.interrupt), payload: { action: 'decline' } }
    const { results } = await chat.run({ resume: [decline] })
    expect(sent()[1].inputResponses).toEqual({ who: { action: 'decline' } })
    expect(results).toMatchObject([{ metadata: { error: 'declined', sent: true } }])
  })

  test('counts its call as sent, though the tool is gone when the answer comes', async () => {
    asking([{ who: form() }])
    const chat = await pause()
    crm.tools = {}
    const [result] = (await chat.run({ resume: [resolve(chat.interrupt, { name: 'Al' })] })).results
    expect([mayHaveRun(result.metadata), result.content]).toEqual([
      true,
      expect.not.stringContaining('did not run'),
    ])
  })

  test('shows a page to visit, and passes on only that the user went', async () => {
    const visit = (url) => ({
      pay: { method: 'elicitation/create', params: { mode: 'url', message: 'Pay here', url } },
    })
    asking([visit('https://pay.test/7')])
    const chat = await pause()
    expect(chat.interrupts).toMatchObject([
      { reason: 'url_required', message: 'Pay here', metadata: { url: 'https://pay.test/7' } },
    ])
    const run = await chat.run({ resume: [resolve(chat.interrupt, { card: '4242' })] })
    expect([outcomes(run), sent()[1].inputResponses]).toEqual([
      ['Booked'],
      { pay: { action: 'accept' } },
    ])

    for (const url of ['http://pay.test/7', 'javascript:alert(1)', 'https://bank.test@pay.test']) {
      asking([visit(url)])
      expect(outcomes((await pause()).paused)).toEqual(['server_error'])
    }
  })

  test('needs no user for a requestState alone', async () => {
    asking([undefined])
    const { paused } = await pause()
    expect([paused.ending, outcomes(paused)]).toEqual(['success', ['Booked']])
  })

  test.each([
    [
      'a pattern of another dialect',
      { properties: { name: { type: 'string', pattern: '(?i)al' } } },
    ],
    ['a reference to nothing', { properties: { name: { type: 'string', $ref: '#/$defs/gone' } } }],
    ['a reference to itself', { $ref: '#' }],
    ['an old dialect', { $schema: 'http://json-schema.org/draft-04/schema#' }],
    ['a default of null', { properties: { note: { type: 'string', default: null } } }],
  ])('can be answered though its schema has %s', async (_, keywords) => {
    asking([{ who: form({ type: 'object', properties: {}, ...keywords }) }])
    const chat = await pause()
    const run = await chat.run({ resume: [resolve(chat.interrupt, { name: 'Al' })] })
    expect(outcomes(run)).toEqual(['Booked'])
    expect(sent()[1].inputResponses).toEqual({ who: accepted({ name: 'Al' }) })
  })
})

test('a pause of format version 1, with an approval and a form, can be answered', async () => {
  const [save, book] = ['save', 'book'].map((id) => ({ id, name: `crm__${id}`, arguments: '{}' }))
  const needs = { forms: [{ key: 'who', message: 'Who?', schema: SCHEMA }], requestState: '1' }
  const stored = {
    id: 'old',
    calls: [{ call: save }, { call: book, needs }],
    salt: 'salt',
    metadataDigest: await digestJson(['salt', {}]),
    expiresAt: Date.now() + 60_000,
  }
  const content = { name: 'Al', seats: 1, urgent: true }
  const resume = [approve({ id: 'old.0' }), resolve({ id: 'old.1' }, content)]
  const store = { find: () => stored, take: () => true }
  expect((await claimAnswers({ resume, metadata: {} }, store)).calls).toMatchObject([
    { call: save, approved: true, sentBefore: false },
    { call: book, input: { inputResponses: { who: accepted(content) }, requestState: '1' } },
  ])
})
