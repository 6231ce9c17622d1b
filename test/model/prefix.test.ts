import { describe, expect, test } from 'vitest'
import { ROUTES, startStack, steps, userMessage } from '../support/index.ts'

const TURNS = 100
const stack = await startStack({
  servers: { crm: { tools: { find: { run: () => 'r'.repeat(2000) } } } },
  vars: { LIMITS: { historyChars: 50_000 } },
})
const { model } = stack

/** The share of the requests' messages that continue the request before, as a provider caches them. */
function cachedShare(requests) {
  const prompts = requests.map(({ body }) => body.messages.map((it) => JSON.stringify(it)))
  let [cached, all] = [0, 0]
  for (const [at, messages] of prompts.slice(1).entries()) {
    const changed = messages.findIndex((message, index) => message !== prompts[at][index])
    cached += messages.slice(0, changed).join('').length
    all += messages.join('').length
  }
  return cached / all
}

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
    expect(cachedShare(firstSteps.slice(-41))).toBeGreaterThan(least)
  })
})
