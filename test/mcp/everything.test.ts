import { expect, test } from 'vitest'
import { closeAfterwards, ROUTES, startEverything } from '../support/index.ts'
import { answer, asJson, never, on, startRig } from './rig.ts'

const { model, connect, withServer } = await startRig({ toolIdleSeconds: 3 })
const everything = closeAfterwards(await startEverything())

/** For each tool, its arguments and what the model must be told. */
const TOOLS = {
  echo: [{ message: 'hi' }, /^Echo: hi$/],
  // Both parts name the user as their only audience.
  'get-annotated-message': [{ messageType: 'success', includeImage: true }, /is for the user/],
  'get-env': [{}, /GZIP_ALLOWED_DOMAINS/],
  'get-resource-links': [{ count: 2 }, /Resource ".+" at demo:/],
  'get-resource-reference': [
    { resourceType: 'Text', resourceId: 1 },
    /Resource 1: This is a plaintext/,
  ],
  'get-structured-content': [{ location: 'Chicago' }, /^\{"temperature":[^\n]*\}$/],
  'get-sum': [{ a: 1, b: 2 }, /is 3/],
  'get-tiny-image': [{}, /includes image/],
  'gzip-file-as-resource': [
    { data: 'data:text/plain,hello', outputType: 'resource' },
    /includes document/,
  ],
  'toggle-simulated-logging': [{}, /^Started/],
  'toggle-subscriber-updates': [{}, /^Started/],
  'trigger-long-running-operation': [{ duration: 0.2, steps: 2 }, /completed/],
  // A task of four silent seconds: longer than toolIdleSeconds.
  'simulate-research-query': [{ topic: 'otters' }, /Research Report: otters/],
}

test('every tool of server-everything works, on both routes', async () => {
  const servers = { s: { url: everything.url, settings: { approval: 'never' } } }
  const calls = Object.entries(TOOLS).map(([name, [args]]) => ({ call: `s__${name}`, args }))
  const runs = await Promise.all(
    ROUTES.map((route) => connect(servers, { route }).run(calls, { metadata: { tenant: 'a' } })),
  )
  for (const { notices } of runs) expect(notices('tool_progress')).toHaveLength(2)
  const answers = model.requests.filter(({ step }) => step === 1)
  expect(answers).toHaveLength(2)
  for (const { toolNames, toolResults } of answers) {
    expect(toolNames.toSorted()).toEqual(calls.map(({ call }) => call).toSorted())
    expect(toolResults).toEqual(Object.values(TOOLS).map(([, told]) => expect.stringMatching(told)))
  }
})

async function withTask(onResult) {
  const create = on('tools/call', (to, id) =>
    asJson(to).end(answer(id, { task: { taskId: 't1' } })),
  )
  const wait = on('tasks/result', onResult)
  return withServer({
    kind: 'legacy-sessions',
    route: 'threads',
    tools: { dig: { execution: { taskSupport: 'required' } } },
    fault: (...exchange) => create(...exchange) || wait(...exchange),
  })
}

test('stopping a run cancels the task that it waits for', async () => {
  const { server, start } = await withTask(never)
  const stop = await start(['s__dig'])
  await expect.poll(() => server.received('tasks/result')).toHaveLength(1)
  await stop()
  await expect
    .poll(() => server.received('tasks/cancel'))
    .toMatchObject([{ body: { params: { taskId: 't1' } } }])
})

test('a task whose session is lost is not started again', async () => {
  const { server, run } = await withTask((to) => to.writeHead(404).end())
  expect((await run(['s__dig'])).results[0].content).toMatch(/may have run/)
  expect(server.received('tools/call')).toHaveLength(1)
})
