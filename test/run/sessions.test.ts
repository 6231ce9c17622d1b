import { describe, expect, onTestFinished, test } from 'vitest'
import { SECRET, signedIn } from '../http/tokens.ts'
import { ROUTES, startStack, steps, userMessage } from '../support/index.ts'
import { approve, outcomes, pauseOn, refuse, WRITE } from './pausing.ts'

/** Which database each session has selected. */
const selected = new Map()
const databaseOf = ({ sessionId }) => selected.get(sessionId) ?? 'default'
const tools = {
  use: { run: ({ name }, { sessionId }) => (selected.set(sessionId, name), `using ${name}`) },
  show: { run: (_, context) => databaseOf(context) },
  clear: { ...WRITE, run: (_, context) => `cleared ${databaseOf(context)}` },
}
const stack = await startStack({
  entry: new URL('../http/clock.worker.ts', import.meta.url),
  vars: { AUTH: { secret: SECRET } },
  servers: {
    db: { kind: 'legacy-sessions', tools, settings: { auth: 'user' } },
    free: { kind: 'legacy-sessions', tools, settings: { approval: 'never', toolsTtlSeconds: 0 } },
  },
})
const { model } = stack
const { db, free } = stack.servers
const headers = await signedIn({})

const use = (server = 'db') => ({ call: `${server}__use`, args: { name: 'staging' } })
const SHOW = { call: 'db__show' }
const CLEAR = { call: 'db__clear' }
const isOpen = (server) => server.sessions.has(server.calls[0].sessionId)

async function skip(minutes) {
  onTestFinished(() => stack.request('/clock?ahead=0'))
  await stack.request(`/clock?ahead=${minutes * 60_000}`)
}

/** A chat whose model has made these steps of calls. `turn` sends another message. */
async function chatWith(route, ...calls) {
  const chat = await pauseOn(stack, calls[0], { route, headers }, calls.slice(1))
  function turn(replies, changes) {
    model.script = steps(...replies)
    chat.messages.push(userMessage('More'))
    return chat.run(changes)
  }
  return { ...chat, turn }
}

describe.each(ROUTES)('through /%s', (route) => {
  test('an approved write runs in the session that was set up for it, an hour and a token later', async () => {
    const chat = await chatWith(route, use(), CLEAR)
    await skip(59)
    const refreshed = await signedIn({ jti: 'refreshed' })
    const run = await chat.run({ resume: [approve(chat.interrupt)], headers: refreshed })
    expect(outcomes(run)).toEqual(['cleared staging'])
    expect(db.received('tools/call').at(-1).headers.authorization).toBe(refreshed.authorization)
    const ids = db.received('tools/call').map(({ body }) => body.id)
    expect(new Set(ids).size).toBe(2)
  })

  test('if that session is lost, nothing runs until the model has been told', async () => {
    const chat = await chatWith(route, use(), CLEAR)
    db.sessions.clear()
    model.script = steps([], [], use(), CLEAR)
    const told = await chat.run({ resume: [approve(chat.interrupt)] })
    expect(outcomes(told)).toEqual(['not_run', 'using staging'])
    expect(model.requests.at(-1).toolResults[1]).toMatch(/did not run.*lost this chat's session/)
    const run = await chat.run({ resume: told.interrupts.map(approve) })
    expect(outcomes(run)).toEqual(['cleared staging'])
    expect(db.calls.map(({ name }) => name)).toEqual(['use', 'use', 'clear'])
  })

  test('a read opens a new session, and the writes after it are still held back once', async () => {
    const clear = { call: 'free__clear' }
    const replies = [use('free'), { call: 'free__show' }, [clear, clear], clear]
    model.script = ({ step }) => {
      if (step === 1) free.sessions.clear()
      return replies[step] ?? 'Done.'
    }
    expect(outcomes(await stack.run({ route, headers }))).toEqual([
      'using staging',
      'default',
      'not_run',
      'not_run',
      'cleared default',
    ])
  })
})

describe('on /agent', () => {
  test.each([
    ['approved', (chat) => chat.run({ resume: [approve(chat.interrupt)] })],
    ['declined', (chat) => chat.run({ resume: [refuse(chat.interrupt)] })],
    ['left for a new message', (chat) => chat.turn([])],
  ])('a session ends once its pause is %s', async (_, end) => {
    const chat = await chatWith('agent', use(), CLEAR)
    expect(isOpen(db)).toBe(true)
    await end(chat)
    await expect.poll(() => isOpen(db)).toBe(false)
    expect(outcomes(await chat.turn([SHOW]))).toEqual(['default'])
  })
})

describe("a thread's session", () => {
  test('lasts across turns and a change of record, and serves no other record or thread', async () => {
    const chat = await chatWith('threads', use())
    expect(outcomes(await chat.turn([SHOW], { metadata: { record: 456 } }))).toEqual(['default'])
    expect(outcomes((await chatWith('threads', SHOW)).paused)).toEqual(['default'])
    expect(outcomes(await chat.turn([SHOW]))).toEqual(['staging'])
  })

  test('ends once it has been idle for ten minutes', async () => {
    const chat = await chatWith('threads', use())
    for (const [minutes, expected] of [
      [9, 'staging'],
      [18, 'staging'],
      [29, 'default'],
    ]) {
      await skip(minutes)
      expect(outcomes(await chat.turn([SHOW]))).toEqual([expected])
    }
    await expect.poll(() => isOpen(db)).toBe(false)
  })

  test('is deleted then, though the user never returns', async () => {
    // Used nearly ten minutes ago, so that the thread's alarm is about to ring.
    await skip(-9.98)
    await chatWith('threads', use('free'))
    expect(isOpen(free)).toBe(true)
    await skip(0)
    await expect.poll(() => isOpen(free), { timeout: 10_000 }).toBe(false)
  })

  test('that was lost before this turn is replaced, for a write too', async () => {
    const chat = await chatWith('threads', use('free'))
    free.sessions.clear()
    expect(outcomes(await chat.turn([{ call: 'free__clear' }]))).toEqual(['cleared default'])
  })

  test('is never asked for the tool list, which other users get too', async () => {
    const chat = await chatWith('threads', use('free'))
    free.requests.length = 0
    expect(outcomes(await chat.turn([{ call: 'free__show' }]))).toEqual(['staging'])
    const [listedIn] = free.received('tools/list').map((one) => one.headers['mcp-session-id'])
    expect(listedIn).not.toBe(free.calls[0].sessionId)
    await expect.poll(() => free.sessions.has(listedIn)).toBe(false)
  })

  test('ends when the thread is erased', async () => {
    const chat = await chatWith('threads', [use(), use('free')])
    expect([isOpen(db), isOpen(free)]).toEqual([true, true])
    await stack.request(`/threads/${chat.threadId}`, { method: 'DELETE', headers })
    await expect.poll(() => [isOpen(db), isOpen(free)]).toEqual([false, false])
  })
})
