import { describe, expect, test } from 'vitest'
import { startChat } from '../model/provider.ts'
import { ROUTES, startStack, steps } from '../support/index.ts'

const link = (uri, name) => ({ type: 'resource_link', uri, name })
const stack = await startStack({
  entry: new URL('hooks.worker.ts', import.meta.url),
  vars: { LIMITS: { toolIdleSeconds: 1, toolSeconds: 1.5 } },
  servers: {
    crm: {
      tools: {
        card: { run: () => 'Card 4111' },
        broken: { run: () => Promise.reject(new Error('Bad card 4111')) },
        total: { run: () => ({ content: [], structuredContent: { total: 5, card: 4111 } }) },
        links: {
          run: () => ({
            content: [
              link('https://a.test/4111', 'A'),
              link('https://b.test/', 'B 4111'),
              link('https://c.test/', 'C'),
              link('file:///d', 'D'),
            ],
          }),
        },
        rich: {
          run: ({ isError }) => ({
            content: [
              { type: 'text', text: 'Shown' },
              { type: 'text', text: 'Your card 4111', annotations: { audience: ['user'] } },
            ],
            structuredContent: { card: '4111' },
            isError,
          }),
        },
        save: { annotations: {} },
        slow: { annotations: {}, run: () => new Promise(() => {}) },
      },
    },
  },
})
const { model } = stack
const metadata = { record: 'r1' }
const FIELDS = { record: 'r1', tenant: 7 }
const reports = (hook) =>
  stack.logs.filter((line) => line.startsWith(`{"hook":"${hook}"`)).map((line) => JSON.parse(line))
const decisions = () =>
  reports('onToolCall')
    .map(({ call, decision, outcome }) => `${call.tool} ${decision} ${outcome}`)
    .toSorted()

describe.each(ROUTES)('through /%s', (route) => {
  async function runCall(call, args = {}) {
    model.script = steps({ call, args })
    const threadId = crypto.randomUUID()
    const run = await stack.run({ route, threadId, metadata })
    await expect.poll(() => reports('onRunEnd')).toHaveLength(1)
    const stored =
      route === 'threads' ? await (await stack.request(`/threads/${threadId}`)).text() : ''
    return {
      ...run,
      told: model.requests[1].toolResults[0],
      everywhere: JSON.stringify([
        run.results,
        model.requests[1].raw,
        JSON.parse(stored || '{}').messages?.map(({ content, metadata }) => [
          content,
          metadata?.sources,
          metadata?.structured,
          metadata?.userContent,
        ]),
      ]),
    }
  }

  test.each([
    ['crm__card', {}, 'Card ####'],
    ['crm__broken', {}, 'Error (tool_error): Bad card ####'],
    ['crm__total', { q: 'structured' }, 'Total 5'],
    ['crm__card', { q: 'throw' }, 'Error (result_withheld): The call ran'],
    ['crm__broken', { q: 'throw' }, 'Error (result_withheld): The call ran'],
    ['crm__card', { q: 'garbage' }, 'Error (result_withheld): The call ran'],
    ['crm__rich', {}, 'Shown\n{"card":"####"}'],
    ['crm__rich', { isError: true }, 'Error (tool_error): Shown'],
    ['crm__rich', { q: 'not JSON' }, 'Error (result_withheld): The call ran'],
    ['crm__card', { q: 'hang' }, 'Error (result_withheld): The call ran'],
  ])('toolResult decides what anyone gets of %s %j', async (call, args, start) => {
    const { told, everywhere, ending } = await runCall(call, args)
    expect([ending, told.slice(0, start.length)]).toEqual(['success', start])
    expect(everywhere).not.toMatch(/(card\W+)4111|private/i)
  })

  test.each([false, true])(
    'toolResult can redact the data too, with isError %s',
    async (isError) => {
      const { results } = await runCall('crm__rich', { q: 'all', isError })
      expect(results[0].metadata).toMatchObject({
        structured: { card: '####' },
        userContent: [{ type: 'text', text: 'Your card ####' }],
      })
    },
  )

  test("a result's web links are its sources, less what toolResult took out", async () => {
    const { results } = await runCall('crm__links')
    expect(results[0].metadata.sources).toEqual([
      { url: 'https://b.test/' },
      { url: 'https://c.test/', title: 'C' },
    ])
  })

  test('onToolCall gets the call, its metadata and the run', async () => {
    const { results, last } = await runCall('crm__card', { q: 'a' })
    expect(reports('onToolCall')).toEqual([
      {
        hook: 'onToolCall',
        hasEnv: true,
        user: { id: 'user-1', pinned: { tenant: 7 }, tenant: '7' },
        threadId: last.threadId,
        runId: last.runId,
        call: { id: results[0].toolCallId, server: 'crm', tool: 'card', args: { q: 'a' } },
        metadata: FIELDS,
        decision: 'none',
        outcome: 'success',
        ms: expect.any(Number),
      },
    ])
  })

  test.each(['slow hooks', 'bad hooks'])('%s neither delay nor fail a run', async (q) => {
    expect((await runCall('crm__card', { q })).text).toBe('Done.')
    expect(stack.logs.includes('onError hook failed')).toBe(q === 'bad hooks')
  })

  test('approved and declined calls are reported once each, when they are answered', async () => {
    model.script = steps([{ call: 'crm__card' }, { call: 'crm__save' }, { call: 'pay' }])
    const threadId = crypto.randomUUID()
    const { interrupts, messages } = await stack.run({ route, threadId })
    const resume = interrupts.map(({ id }, index) => ({
      interruptId: id,
      status: 'resolved',
      payload: { approved: index === 1 },
    }))
    await stack.run({ route, threadId, resume, messages: route === 'agent' ? messages : [] })
    await expect
      .poll(() => reports('onRunEnd').map(({ outcome }) => outcome))
      .toEqual(['interrupt', 'success'])
    expect(decisions()).toEqual([
      'card none success',
      'pay approved success',
      'save declined declined',
    ])
    expect(stack.logs.filter((line) => line === 'local tool paid')).toHaveLength(1)
  })

  test('a call whose approval the user moves on from is reported once', async () => {
    const chat = startChat(stack, route)
    model.script = steps({ call: 'crm__save', args: { q: 'a' } })
    await chat.say('Save')
    model.script = steps()
    await chat.say('Never mind')
    await expect.poll(() => reports('onRunEnd')).toHaveLength(2)
    expect(decisions()).toEqual(['save unanswered not_run'])
    expect(reports('onToolCall')[0].call.args).toEqual({ q: 'a' })
  })

  test('a stopped run and its interrupted write are reported', async () => {
    model.script = steps({ call: 'crm__slow' })
    const threadId = crypto.randomUUID()
    const { interrupts, messages } = await stack.run({ route, threadId })
    const resume = [
      { interruptId: interrupts[0].id, status: 'resolved', payload: { approved: true } },
    ]
    const stream = await stack.open({
      route,
      threadId,
      resume,
      messages: route === 'agent' ? messages : [],
    })
    await expect.poll(() => stack.servers.crm.calls).toHaveLength(1)
    await stream.hangUp()
    if (route === 'threads') await stack.request(`/threads/${threadId}/stop`, { method: 'POST' })
    await expect.poll(() => reports('onRunEnd')).toHaveLength(2)
    // On /agent the hang-up may be noticed only after the tool's own time is up.
    expect(decisions()).toEqual([
      expect.stringMatching(/^slow approved tool_(interrupted|timeout)$/),
    ])
  })

  test('onRunEnd gets the usage that was reported, or an estimate that says so', async () => {
    model.script = steps(['Hi', { usage: { prompt_tokens: 10, completion_tokens: 2 } }])
    await stack.run({ route })
    model.script = steps(['x'.repeat(400), { fault: 'end' }])
    const { last } = await stack.run({ route, prompt: 'y'.repeat(4000) })
    model.script = steps({ status: 401 })
    await stack.run({ route })

    await expect.poll(() => reports('onRunEnd')).toHaveLength(3)
    const [whole, cut, refused] = reports('onRunEnd')
    expect([whole.model, whole.usage]).toEqual([
      'scripted',
      { inputTokens: 10, outputTokens: 2, totalTokens: 12 },
    ])
    expect(cut).toMatchObject({
      outcome: 'error',
      error: 'model_stream_cut',
      usage: { outputTokens: 100, estimated: true },
    })
    expect(cut.usage.inputTokens).toBeGreaterThan(1000)
    expect(last.usage).toBeUndefined()
    expect(refused.usage).toEqual({ inputTokens: 0, outputTokens: 0, totalTokens: 0 })
  })

  test('usage that is all zeros is estimated too', async () => {
    model.script = steps(['x'.repeat(40), { usage: { prompt_tokens: 0, completion_tokens: 0 } }])
    await stack.run({ route })
    await expect
      .poll(() => reports('onRunEnd'))
      .toMatchObject([{ usage: { outputTokens: 10, estimated: true } }])
  })

  test('a local tool gets the metadata, which it cannot change for the next call', async () => {
    model.script = steps({ call: 'whoami', args: { q: 'a' } }, { call: 'whoami', args: { q: 'a' } })
    const run = await stack.run({
      route,
      metadata,
      tools: [{ name: 'whoami', description: 'The page stands in.' }],
    })
    const seen = { args: { q: 'a' }, metadata: FIELDS, user: 'user-1', hasEnv: true }
    expect(run.results.map(({ content }) => JSON.parse(content))).toEqual([seen, seen])
    expect(run.ofType('TOOL_CALL_START')[0].metadata).toEqual({
      server: 'local',
      tool: 'whoami',
      readOnly: true,
    })
    expect(model.requests[0].raw).not.toMatch(/stands in|r1/)
    await expect.poll(() => reports('onRunEnd')).toHaveLength(1)
  })

  test.each([
    [{ q: 'a' }, '{"rows":"4611686018427387904"}'],
    [{}, 'Error (invalid_arguments)'],
    [{ q: 'a', code: 'a' }, 'Error (not_run)'],
  ])(
    'a local tool with a frozen schema runs on %j only if that was checked',
    async (args, start) => {
      const { told } = await runCall('count', args)
      expect(told.slice(0, start.length)).toBe(start)
    },
  )

  test.each([
    [{ q: 7 }, /^Error \(invalid_arguments\).*"string"/s],
    [{ q: 'kindly' }, /^Error \(tool_error\): Open a ticket first.$/],
    [{ q: 'badly' }, /^Error \(tool_error\): The tool failed\./],
    [{ q: 'slowly' }, /^Error \(tool_timeout\)/],
  ])(
    'a local tool that fails on %j tells the model only what it should',
    async (args, expected) => {
      const { told, everywhere } = await runCall('fail', args)
      expect(told).toMatch(expected)
      expect(everywhere).not.toContain('private')
      expect(stack.logs.includes('onError private words')).toBe(args.q === 'badly')
      expect(stack.logs.includes('local tool aborted')).toBe(args.q === 'slowly')
    },
  )
})
