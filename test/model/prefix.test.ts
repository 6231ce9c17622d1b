import { describe, expect, test } from 'vitest'
import { ROUTES, startStack, steps, userMessage } from '../support/index.ts'
import { cachedShare, throughCache } from './prompt-cache.ts'
import { answers, refusal, startChat, startProvider } from './provider.ts'
import { APIS } from './streams.ts'
import { answer } from './wire.ts'

const TURNS = 100
const stack = await startStack({
  servers: { crm: { tools: { find: { run: () => 'r'.repeat(2000) } } } },
  vars: { LIMITS: { historyChars: 50_000 } },
})
const { model } = stack

describe.each(ROUTES)('through /%s', (route) => {
  test.each([
    ['old turns are dropped', 900, steps('Done.'), /^(?!.*"0 )/s, 0.9],
    ['old results are shortened', 10, steps({ call: 'crm__find' }, 'Done.'), /\[Cut: /, 0.8],
  ])('the prompt keeps its prefix while %s', async (_, chars, script, cut, least) => {
    model.script = script
    const threadId = crypto.randomUUID()
    const history = []
    for (let turn = 0; turn < TURNS; turn++) {
      const asked = userMessage(`${turn} `.padEnd(chars, 'q'))
      const messages = route === 'agent' ? [...history, asked] : [asked]
      history.push(asked, ...(await stack.run({ route, threadId, messages })).messages)
    }
    const firstSteps = model.requests.filter(({ step }) => step === 0)
    expect(firstSteps.at(-40).raw).toMatch(cut)
    expect(cachedShare(firstSteps, 40)).toBeGreaterThan(least)
  })
})

/** Asks for the last turns of a chat of this many, each with 900 characters. */
async function askLastTurns(count, length) {
  const history = Array.from({ length }, (_, turn) => [
    userMessage(`${turn} `.padEnd(900, 'q')),
    answer('Done.'),
  ]).flat()
  for (let turn = length - count; turn < length; turn++) {
    const { ending } = await stack.run({ messages: history.slice(0, 2 * turn + 1) })
    expect(ending).toBe('success')
  }
}

test("the prompt keeps its prefix while the provider's window cuts it", async () => {
  const fits = ({ raw }) => raw.length < 30_000
  model.script = (request) => (fits(request) ? 'Done.' : refusal('Input is too long'))
  await askLastTurns(20, 54)
  expect(model.requests.filter((it) => !fits(it)).length).toBeGreaterThanOrEqual(20)
  expect(cachedShare(model.requests.filter(fits), 19)).toBeGreaterThan(0.75)
})

test('the prompt keeps its prefix while one turn fills the history', async () => {
  model.script = steps(...Array(10).fill({ call: 'crm__find' }))
  await askLastTurns(1, 54)
  expect(model.requests.at(-1).raw).not.toContain('"10 q')
  expect(cachedShare(model.requests, 10)).toBeGreaterThan(0.6)
})

describe('with tool search and page context', async () => {
  const provider = await startProvider()
  const many = Object.fromEntries(Array.from({ length: 130 }, (_, n) => [`count_${n}`, {}]))
  const busy = await startStack({
    entry: new URL('any-model.worker.ts', import.meta.url),
    servers: { big: { tools: many }, crm: { tools: { find: {} } }, wiki: {} },
    vars: { MODEL_BASE_URL: provider.url, SYSTEM_PROMPT: 'Be brief.', MODEL_CONTEXT: '*' },
  })
  const search = (query) => ({ calls: [{ name: 'find_tools', args: { query } }] })
  const onPage = (value) => ({ context: [{ description: 'Page', value }] })

  describe.each(APIS)('on %s', (api) => {
    const newChat = () => startChat(busy, 'threads', { headers: { 'x-model': api } })

    test('a search leaves the tools before it cached', async () => {
      provider.script = answers(search('count_9'), search('count_2'), search('count_9'))
      await newChat().say('Count')
      const [, first, second, again] = throughCache(provider.requests)
      expect(first.cached).toMatch(/crm__find.*wiki__lookup.*find_tools/)
      expect(second.cached).toContain('big__count_9')
      expect(again.cached).toContain('Found: big__count_9')
    })

    test.each([
      ['without page context, only what is new', () => ({}), /^(?!.*(Turn 2|crm__find)).*Turn 3/],
      ['with page context, only the turn before', onPage, /^(?!.*Turn 1).*Turn 3/],
    ])('after many calls %s is paid in full', async (_, options, paid) => {
      provider.script = answers({ calls: Array(15).fill({ name: 'crm__find', args: {} }) })
      const chat = newChat()
      for (const turn of ['1', '2', '3']) await chat.say(`Turn ${turn}`, options(turn))
      const [firstStep, secondStep] = throughCache(provider.requests).slice(-2)
      expect(firstStep.rest).toMatch(paid)
      expect(secondStep.cached).toContain('Turn 3')
    })
  })

  test('tools have the same order whichever server answers first', async () => {
    const { crm, wiki } = busy.servers
    for (const [slow, quick] of [
      [crm, wiki],
      [wiki, crm],
    ]) {
      const answered = new Promise((resolve) => {
        quick.fault = ({ body }, response) => {
          if (body.method === 'tools/list') response.on('close', resolve)
        }
      })
      slow.fault = () => answered
      await busy.restart()
      await busy.run({ headers: { 'x-model': 'messages' } })
    }
    const [one, other] = provider.requests.map(({ body }) => body.tools)
    expect(one).toHaveLength(3)
    expect(other).toEqual(one)
  })
})
