import { describe, expect, onTestFinished, test } from 'vitest'
import { SECRET, signedIn } from '../http/tokens.ts'
import { readEvents, readProblem, ROUTES, startStack, userMessage } from '../support/index.ts'
import { approve, cancel, outcomes, pauseOn, refuse, resolve, WRITE } from './pausing.ts'

const servers = { crm: { tools: { save: WRITE } } }
const stack = await startStack({
  entry: new URL('../http/clock.worker.ts', import.meta.url),
  servers,
  vars: { AUTH: { secret: SECRET, pin: { tenant: 'org' } } },
})
const { crm } = stack.servers
const SAVE = { call: 'crm__save', args: { amount: 5 } }
const OWNER = { iss: 'one', org: 'red' }
const headers = await signedIn(OWNER)
const metadata = { record: 7, filter: { a: 1, b: 2 } }

describe.each(ROUTES)('an answer through /%s', (route) => {
  const pause = (calls = [SAVE]) => pauseOn(stack, calls, { route, headers, metadata })

  async function expectRefused(chat, changes, code, status = 422) {
    const before = stack.upstreamRequests().length
    const resume = chat.interrupts.map(approve)
    expect(await chat.refusal({ resume, ...changes })).toMatchObject({ code, status })
    expect(stack.upstreamRequests()).toHaveLength(before)
  }

  async function expectStillOpen(chat, changes = {}) {
    await chat.run({ resume: chat.interrupts.map(approve), ...changes })
    expect(crm.calls.map((call) => call.arguments)).toEqual(chat.interrupts.map(() => SAVE.args))
  }

  test('that is forged is refused', async () => {
    const chat = await pause()
    const { id, toolCallId } = chat.interrupt
    for (const forged of [
      '',
      toolCallId,
      `x${id.slice(1)}`,
      `${id}0`,
      id.slice(0, -2),
      "' OR ''='",
    ])
      await expectRefused(chat, { resume: [approve({ id: forged })] }, 'unknown_interrupt')
    const withStowaway = [approve(chat.interrupt), approve({ id: 'x' })]
    await expectRefused(chat, { resume: withStowaway }, 'unknown_interrupt')
    await expectStillOpen(chat)
  })

  test('of another user, issuer, tenant, thread or route is refused', async () => {
    const chat = await pause()
    for (const foreign of [
      { headers: await signedIn({ ...OWNER, sub: 'user-2' }) },
      { headers: await signedIn({ ...OWNER, iss: 'two' }) },
      { headers: await signedIn({ ...OWNER, org: 'blue' }) },
      { threadId: 'another' },
      { route: ROUTES.find((other) => other !== route) },
    ]) {
      await expectRefused(chat, foreign, 'unknown_interrupt')
      // Nor can they cancel it.
      const messages = [...chat.messages, userMessage('Never mind')]
      stack.model.script = () => 'Fine.'
      await stack.run(chat.request({ ...foreign, messages, resume: [cancel(chat.interrupt)] }))
    }
    await expectStillOpen(chat, { headers: await signedIn({ ...OWNER, jti: 'refreshed' }) })
  })

  test('must be a plain yes or no to each interrupt', async () => {
    const chat = await pause([SAVE, SAVE])
    const [first, second] = chat.interrupts
    const payloads = [undefined, true, {}, { approved: 'true' }, { approved: true, editedArgs: {} }]
    for (const resume of [
      ...payloads.map((payload) => [approve(first), resolve(second, payload)]),
      [approve(first)],
      [approve(first), approve(first)],
      [approve(first), refuse(second), approve(second)],
    ])
      await expectRefused(chat, { resume }, 'invalid_answer')
    await expectStillOpen(chat)
  })

  test('runs the recorded call, whatever the history says', async () => {
    const chat = await pause()
    chat.messages[1].toolCalls[0].function = { name: 'crm__wipe', arguments: '{"amount":999}' }
    await expectStillOpen(chat)
    expect(stack.model.requests.at(-1).raw).not.toMatch(/wipe|:999/)
  })

  test('needs the same metadata, in any order', async () => {
    const chat = await pause()
    for (const changed of [{}, { ...metadata, record: '7' }, { ...metadata, extra: null }])
      await expectRefused(chat, { metadata: changed }, 'metadata_changed', 409)
    await expectStillOpen(chat, { metadata: { tenant: 'red', filter: { b: 2, a: 1 }, record: 7 } })
  })

  test('that cancels needs no metadata', async () => {
    const chat = await pause()
    const run = await chat.run({ resume: [cancel(chat.interrupt)], metadata: {} })
    expect(outcomes(run)).toEqual(['declined'])
  })

  test.each([approve, refuse, cancel])('is final: %o', async (answer) => {
    const chat = await pause()
    await chat.run({ resume: [answer(chat.interrupt)] })
    await expectRefused(chat, {}, 'unknown_interrupt')
    await expectRefused(chat, { resume: [cancel(chat.interrupt)] }, 'nothing_to_run')
    expect(crm.calls).toHaveLength(answer === approve ? 1 : 0)
  })

  test('that races others runs once', async () => {
    const chat = await pause()
    const request = chat.request({ resume: [approve(chat.interrupt)] })
    const replies = await Promise.all(Array.from({ length: 8 }, () => stack.post(request)))
    const [winner, ...losers] = replies.toSorted((a, b) => a.status - b.status)
    expect((await (await readEvents(winner)).finish()).ending).toBe('success')
    for (const loser of losers)
      expect((await readProblem(loser)).code).toMatch(/^(unknown_interrupt|thread_busy)$/)
    expect(crm.calls).toHaveLength(1)
  })

  test('comes too late after a new message', async () => {
    const chat = await pause([SAVE, SAVE])
    stack.model.script = () => 'Fine.'
    chat.messages.push(userMessage('Never mind'))
    expect((await chat.run()).text).toBe('Fine.')
    await expectRefused(chat, {}, 'unknown_interrupt')
    expect(crm.calls).toEqual([])
  })

  test('comes too late after an hour, also once the pause is erased', async () => {
    const skip = (minutes) => stack.request(`/clock?ahead=${minutes * 60_000}`)
    onTestFinished(() => skip(0))
    const [prompt, late] = [await pause(), await pause()]
    expect(Date.parse(late.interrupt.expiresAt) - Date.now()).toBeCloseTo(3_600_000, -5)
    await skip(59)
    await expectStillOpen(prompt)

    await skip(60)
    await expectRefused(late, {}, 'interrupt_expired')
    expect(outcomes(await late.run({ resume: [cancel(late.interrupt)] }))).toEqual(['declined'])
    await expectRefused(late, {}, 'interrupt_expired')
  })
})

test('with AUTH=none, the client key owns a pause, and without one its id serves', async () => {
  const open = await startStack({ servers })
  const keyed = await pauseOn(open, SAVE, {})
  for (const key of ['j'.repeat(22), undefined]) {
    const answer = { resume: [approve(keyed.interrupt)], headers: { 'x-client-key': key } }
    expect((await keyed.refusal(answer)).code).toBe('unknown_interrupt')
  }
  const keyless = await pauseOn(open, SAVE, { headers: { 'x-client-key': undefined } })
  expect(outcomes(await keyless.run({ resume: [approve(keyless.interrupt)] }))).toEqual(['ok'])
  expect(open.servers.crm.calls).toHaveLength(1)
})
