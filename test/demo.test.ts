import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { createAssessmentsHandler } from '../examples/assessments-server.ts'
import { startDemo } from '../examples/demo.ts'
import { closeAfterwards, createClient, serve, startModel, steps } from './support/index.ts'

const START = join(import.meta.dirname, '../examples/start.ts')
const demo = closeAfterwards(await startDemo())
const client = createClient(demo.workerUrl)

const api = async (name, { pageUrl } = demo) => (await fetch(`${pageUrl}/api/${name}`)).json()
const ask = (prompt, assessmentId) => client.run({ prompt, metadata: { assessmentId } })

/** Asks in a thread, and answers each pause with the next payload. */
async function askAndAnswer(prompt, assessmentId, ...payloads) {
  const turn = { route: 'threads', threadId: crypto.randomUUID(), metadata: { assessmentId } }
  let run = await client.run({ ...turn, prompt })
  for (const payload of payloads) {
    const resume = [{ interruptId: run.interrupts[0].id, status: 'resolved', payload }]
    run = await client.run({ ...turn, messages: [], resume })
  }
  return run
}

test('changing only the metadata changes the assessment, and the model sees no id', async () => {
  await fetch(`${demo.pageUrl}/api/received`, { method: 'DELETE' })
  const first = await ask('Summarize this assessment', '123')
  const second = await ask('Summarize this assessment', '456')
  expect(first.text).toMatch(/Payroll provider.*second factor.*Scripted demo model/s)
  expect(second.text).toContain('Cloud file storage')
  expect(second.text).not.toContain('Payroll')

  const { model, mcp } = await api('received')
  expect(mcp.map(({ body }) => body.params._meta.assessmentId)).toEqual(['123', '456'])
  expect(model).toHaveLength(4)
  expect(model[2].body).toEqual(model[0].body)
  expect(JSON.stringify(model)).not.toMatch(/assessmentId|\b(123|456)\b/)
})

test.each([['999'], [123], [null]])(
  'the server refuses the id %j without quoting it',
  async (id) => {
    const { results } = await ask('Summarize', id)
    expect(results).toMatchObject([{ metadata: { error: 'tool_error' } }])
    expect(results[0].content).toMatch(/^\D*No assessment is open\D*$/)
  },
)

test('the server answers no caller but the Worker', async () => {
  const handler = createAssessmentsHandler([], 'right')
  for (const headers of [{}, { authorization: 'Bearer wrong' }]) {
    const response = await handler.fetch(new Request('http://127.0.0.1/mcp', { headers }))
    expect(response.status).toBe(401)
  }
})

test('a write happens only once it is approved', async () => {
  const resolved = async () => (await api('assessments'))[1].findings.map((f) => f.resolved)
  const refused = await askAndAnswer('Resolve the top finding', '456', { approved: false })
  expect(refused.text).toContain('not done')
  expect(await resolved()).toEqual([false, false])
  const approved = await askAndAnswer('Resolve the top finding', '456', { approved: true })
  expect(approved.text).toContain('is now resolved')
  expect(await resolved()).toEqual([true, false])
})

test('the long tool reports progress', async () => {
  const run = await ask('Check the evidence', '789')
  expect(run.notices('tool_progress').map(({ progress }) => progress)).toEqual([0, 1, 2, 3])
  expect(run.text).toContain('subprocessors')
})

test('a review is scheduled from the form', async () => {
  const form = { date: '2030-05-17', format: 'On site' }
  const run = await askAndAnswer('Schedule a review', '789', { approved: true }, form)
  expect(run.text).toContain('2030-05-17')
  expect((await api('assessments'))[2].nextReview).toBe('2030-05-17')
})

test('the tool list may be cached', async () => {
  const { servers } = await (await client.request('/status')).json()
  expect(servers.assessments).toMatchObject({ reachable: true, tools: 6, toolsTtlSeconds: 300 })
})

test('model settings replace the scripted model, and the page still sees its requests', async () => {
  const model = closeAfterwards(await startModel(steps('From elsewhere.')))
  const vars = { MODEL: 'other', MODEL_BASE_URL: `${model.url}/`, MODEL_API_KEY: 'model-key' }
  const real = closeAfterwards(await startDemo({ vars }))

  expect((await createClient(real.workerUrl).run()).text).toBe('From elsewhere.')
  expect(model.requests).toMatchObject([
    { path: '/v1/chat/completions', headers: { authorization: 'Bearer model-key' } },
  ])
  expect((await api('received', real)).model).toEqual([{ seq: 1, body: model.requests[0].body }])
  expect(await api('config', real)).toMatchObject({ model: 'other', scripted: false })
})

test("the provider's own words for a refusal are printed, without the key", async () => {
  const body = { error: { message: 'The key model-key may not use this model' } }
  const model = closeAfterwards(await startModel(steps({ status: 403, body })))
  const vars = { MODEL: 'other', MODEL_BASE_URL: model.url, MODEL_API_KEY: 'model-key' }
  const lines = []
  const real = closeAfterwards(await startDemo({ vars, onLog: (line) => lines.push(line) }))

  await createClient(real.workerUrl).run()
  await expect.poll(() => lines.join()).toContain('The key [MODEL_API_KEY] may not use this model')
})

test('npm start prints the address of the page, and a curl that works', async () => {
  const child = spawn(process.execPath, [START], {
    // Away from a developer's .dev.vars, which would switch to a real model.
    cwd: import.meta.dirname,
    env: { ...process.env, PORT: '0' },
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  closeAfterwards({ close: () => child.kill() })
  const output = String(await once(child.stdout, 'data'))

  const page = await fetch(output.match(/Demo page +(\S+)/)[1])
  expect(await page.text()).toContain('<script')
  const [, url, body] = output.match(/curl -N (\S+) .*-d '(.*)'/s)
  const run = await createClient(new URL(url).origin).run({ body })
  expect(run.text).toContain('Payroll provider')
})

test('npm start says so when its port is taken', async () => {
  const { port } = new URL(closeAfterwards(await serve(() => {})).url)
  const env = { ...process.env, PORT: port }
  await expect(promisify(execFile)(process.execPath, [START], { env })).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`Port ${port} is taken`),
  })
})
