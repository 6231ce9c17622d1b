// Single runs: tools, pauses, attachments, wire formats and apps.
import assert from 'node:assert/strict'
import { randomBytes, randomUUID } from 'node:crypto'
import { READ_RESOURCE } from '../../src/protocol/apps.ts'
import { VIEW_TYPE } from '../../test/apps/view.ts'
import { ROUTES, userMessage } from '../../test/support/client.ts'
import { FORMATS } from '../upstream/formats.ts'
import { times, type Api } from '../workload.ts'
import { attachment, prose, type Feature } from './feature.ts'

const WRITE = { name: 'crm__write' }
const PAGE_TOOL = { name: 'open_tab', description: 'Opens a tab.', parameters: { type: 'object' } }

/** Turns of a question, a call, its result and an answer, as a client of `/agent` sends them. */
const historyOf = (length: number) => [
  ...times(length / 4, (turn) => {
    const call = { id: `c${turn}`, function: { name: 'crm__read', arguments: '{"id":7}' } }
    return [
      userMessage(`Question ${turn}.`),
      { id: `a${turn}`, role: 'assistant', toolCalls: [{ ...call, type: 'function' }] },
      { id: `r${turn}`, role: 'tool', toolCallId: call.id, content: prose(60) },
      { id: `b${turn}`, role: 'assistant', content: prose(60) },
    ]
  }).flat(),
  userMessage('And now?'),
]

const onEachRoute = (route: (typeof ROUTES)[number]): Feature[] => [
  {
    title: `N parallel MCP calls, on /${route}`,
    size: 12,
    prepare:
      (size, { run, crm }) =>
      async () => {
        const { results } = await run({ route }, Array(size).fill({ name: 'crm__read' }))
        assert.deepEqual([results.length, crm.calls.length], [size, size])
      },
  },
  {
    title: `N approvals and their resume, on /${route}`,
    size: 12,
    prepare:
      (size, { run, crm }) =>
      async () => {
        const chat = { route, threadId: randomUUID(), messages: [userMessage('Go')] }
        const { outcome } = await run(chat, Array(size).fill(WRITE))
        assert(outcome.type === 'interrupt' && crm.calls.length === 0)
        const approval = { status: 'resolved', payload: { approved: true } }
        const resume = outcome.interrupts.map(({ id }) => ({ interruptId: id, ...approval }))
        const { results } = await run({ ...chat, resume })
        assert.deepEqual([results.length, crm.calls.length], [size, size])
      },
  },
  {
    title: `N parallel local calls, on /${route}`,
    size: 12,
    prepare:
      (size, { run }) =>
      async () => {
        const { results } = await run({ route }, Array(size).fill({ name: 'rows' }))
        assert.equal(results.length, size)
      },
  },
  {
    title: `A PDF of N bytes, on /${route}`,
    size: 500_000,
    prepare(size, { run, model }) {
      const file = attachment('document', 'application/pdf', randomBytes(size))
      return async () => {
        await run({ route, messages: [userMessage([file])] })
        assert(model.lastRequest.includes(file.source.value.slice(-100)))
      }
    },
  },
]

const inEachFormat = (api: Api): Feature[] => [
  {
    title: `A history of N messages with calls, on ${api}`,
    size: 360,
    api,
    prepare(size, { run, model }) {
      const messages = historyOf(size)
      return async () => {
        await run({ route: 'agent', messages })
        assert(model.lastRequest.includes('Question 0.'))
      }
    },
  },
  {
    title: `Arguments of N characters, streamed on ${api}`,
    size: 20_000,
    api,
    prepare:
      (size, { run, crm }) =>
      async () => {
        const args = { note: prose(size) }
        await run({}, [{ name: 'crm__read', args }])
        assert.deepEqual(crm.calls[0]?.arguments, args)
      },
  },
]

export const RUN_FEATURES: Feature[] = [
  ...ROUTES.flatMap(onEachRoute),
  {
    title: 'N steps of one call',
    size: 1,
    prepare:
      (size, { run }) =>
      async () => {
        const { results } = await run({}, ...times(size, () => [{ name: 'rows' }]))
        assert.equal(results.length, size)
      },
  },
  {
    title: "A local tool's result of N rows",
    size: 1000,
    prepare:
      (size, { run }) =>
      async () => {
        const { results } = await run({}, [{ name: 'rows', args: { count: size } }])
        assert.equal((results[0]!.metadata!.structured as unknown[]).length, size)
      },
  },
  {
    title: 'N page tool calls and their results',
    size: 12,
    prepare:
      (size, { run, model }) =>
      async () => {
        const chat = { threadId: randomUUID(), tools: [PAGE_TOOL] }
        const { outcome } = await run(chat, Array(size).fill({ name: PAGE_TOOL.name }))
        assert(outcome.type === 'success')
        const result = { role: 'tool', content: 'Opened.' }
        const messages = outcome.pendingToolCallIds?.map((id) => ({
          id,
          toolCallId: id,
          ...result,
        }))
        await run({ ...chat, messages })
        assert.equal(model.lastRequest.split(result.content).length - 1, size)
      },
  },
  {
    title: 'A text file of N bytes',
    size: 30_000,
    prepare(size, { run, model }) {
      const file = attachment('document', 'text/csv', Buffer.from(`${prose(size)}Last line`))
      return async () => {
        await run({ messages: [userMessage([file])] })
        assert(model.lastRequest.includes('Last line'))
      }
    },
  },
  {
    title: 'Page context of N characters',
    size: 9000,
    prepare:
      (size, { run, model }) =>
      async () => {
        await run({ context: [{ description: 'Page', value: `${prose(size)}Footer` }] })
        assert(model.lastRequest.includes('Footer'))
      },
  },
  {
    title: 'Falling back, with a history of N messages',
    size: 360,
    prepare(size, { run, model }) {
      const messages = historyOf(size)
      return async () => {
        // Unlike an outage, this does not put the first model last for the next sample.
        await run({ route: 'agent', messages }, 404)
        assert.equal(JSON.parse(model.lastRequest).model, 'spare')
      }
    },
  },
  {
    title: "An app's view of N characters",
    size: 300_000,
    prepare:
      (size, { request, resources }) =>
      async () => {
        resources['ui://chart'] = { mimeType: VIEW_TYPE, text: prose(size) }
        const json = { threadId: 't', serverId: 'crm', resourceUri: 'ui://chart' }
        assert.equal(JSON.parse(await request('/apps/view', { json })).html.length, size)
      },
  },
  {
    title: "An app's read of a resource of N characters",
    size: 100_000,
    async prepare(size, { run, request, resources }) {
      const [threadId, uri] = [randomUUID(), `data://${size}`]
      resources[uri] = `${prose(size)}Last line`
      const { ofType } = await run({ threadId }, [{ name: 'crm__chart' }])
      const { messageId } = ofType('ACTIVITY_SNAPSHOT')[0]!
      const json = { messageId, tool: READ_RESOURCE, args: { uri } }
      return async () =>
        assert((await request(`/threads/${threadId}/app-calls`, { json })).includes('Last line'))
    },
  },
  ...(Object.keys(FORMATS) as Api[]).flatMap(inEachFormat),
]
