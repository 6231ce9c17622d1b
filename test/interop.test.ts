import { HttpAgent } from '@ag-ui/client'
import { describe, expect, test } from 'vitest'
import * as support from './support/index.ts'

const { closeAfterwards, MCP_KINDS, startEverything, startMcpServer, startStack, steps } = support

const tools = { add: { run: ({ a, b }) => `${a + b}` } }
const everything = closeAfterwards(await startEverything())
const servers = await Promise.all(
  MCP_KINDS.map(async (kind) => closeAfterwards(await startMcpServer({ kind, tools }))),
)
const urls = Object.fromEntries(MCP_KINDS.map((kind, i) => [kind, { url: servers[i].url }]))
const stack = await startStack({
  vars: { MCP_SERVERS: { ...urls, everything: { url: everything.url, approval: 'never' } } },
})

function createAgent(route) {
  const threadId = crypto.randomUUID()
  return new HttpAgent({
    threadId,
    url: route === 'agent' ? `${stack.url}/agent` : `${stack.url}/threads/${threadId}/runs`,
    headers: { 'x-client-key': crypto.randomUUID() },
  })
}

/** `runAgent` resolves on an error and on a cut stream too, so the events are checked. */
async function ask(agent, content, metadata = {}) {
  const events = []
  agent.addMessage(support.userMessage(content))
  const { newMessages } = await agent.runAgent(
    { context: support.toContext(metadata) },
    { onEvent: ({ event }) => void events.push(event) },
  )
  expect(await support.summarize(events)).toMatchObject({ ending: 'success' })
  return newMessages
}

/** Text, a call, and text again in one step; a second call; then an answer from both results. */
const addTwice = (call) => (request) =>
  steps(
    [{ reasoning: 'Two sums.' }, 'First, ', { call, args: { a: 1, b: 2 } }, 'one moment.'],
    { call, args: { a: 3, b: 4 } },
    `Got: ${request.toolResults.join(' and ')}`,
  )(request)

describe.each(support.ROUTES)("AG-UI's HttpAgent through /%s", (route) => {
  test.each(MCP_KINDS)('completes multi-step turns against a %s server', async (kind) => {
    const server = servers[MCP_KINDS.indexOf(kind)]
    const agent = createAgent(route)
    server.reset()
    stack.model.script = addTwice(`${kind}__add`)

    for (const turn of [1, 2]) {
      expect(await ask(agent, 'Add', { turn })).toMatchObject([
        { role: 'reasoning', content: 'Two sums.' },
        { role: 'assistant', content: 'First, one moment.', toolCalls: [{ type: 'function' }] },
        { role: 'tool', content: '3' },
        { role: 'assistant', toolCalls: [{ function: { arguments: '{"a":3,"b":4}' } }] },
        { role: 'tool', content: '7' },
        { role: 'assistant', content: 'Got: 3 and 7' },
      ])
    }
    expect(server.calls.map(({ metadata }) => metadata.turn)).toEqual([1, 1, 2, 2])
    const turn = 'user assistant tool assistant tool'
    const roles = stack.model.requests.at(-1).body.messages.map(({ role }) => role)
    expect(roles.join(' ')).toBe(`${turn} assistant ${turn}`)
    // A thread keeps a session for each set of metadata, and /agent keeps none.
    const kept = route === 'threads' && kind === 'legacy-sessions' ? 2 : 0
    await expect.poll(() => server.sessions.size).toBe(kept)
  })

  test('completes a multi-step turn against server-everything', async () => {
    stack.model.script = addTwice('everything__get-sum')
    const messages = await ask(createAgent(route), 'Add', { assessmentId: '123' })
    expect(messages.at(-1).content).toMatch(/1 and 2 is 3.*3 and 4 is 7/)
  })
})
