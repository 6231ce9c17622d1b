import { uiMessages, type Job } from '../job.ts'
import { allTools, INPUT_SCHEMA } from '../upstream/catalog.ts'
import { signToken } from '../upstream/identity.ts'
import type { Protocol } from './http.ts'

const agUiInput = ({ id, threadId, messages }: Job) => ({
  threadId,
  runId: id,
  messages,
  tools: [],
  context: [],
  state: {},
  forwardedProps: {},
})

export const agUi = (path: string): Protocol => ({
  run: (job) => ({ path, body: agUiInput(job) }),
  textOf: ({ type, delta }) =>
    type === 'TEXT_MESSAGE_CONTENT' || type === 'TEXT_MESSAGE_CHUNK' ? String(delta) : undefined,
  isSuccess: ({ type }) => type === 'RUN_FINISHED',
})

export const CLIENT_KEY = crypto.randomUUID()

export const credentialsOf = async ({ id, workload }: Job): Promise<Record<string, string>> =>
  workload.jwt ? { authorization: `Bearer ${await signToken(id)}` } : { 'x-client-key': CLIENT_KEY }

/** Each chat has its own, and keeps it from turn to turn, as a page does. */
const metadataOf = ({ threadId }: Job) => [
  { description: 'mcp__chatId', value: JSON.stringify(threadId) },
]

/** Backchannel, as any AG-UI client calls it. */
export const backchannel: Protocol = {
  ...agUi('/agent'),
  run: async (job) => ({
    path: job.workload.storedMessages === undefined ? '/agent' : `/threads/${job.threadId}/runs`,
    headers: await credentialsOf(job),
    body: { ...agUiInput(job), context: metadataOf(job) },
  }),
}

/** Backchannel, as its widget calls it. */
export const widget: Protocol = {
  ...backchannel,
  opening: async (job) => ({
    path: `/threads/${job.threadId}/warm`,
    headers: await credentialsOf(job),
    body: { context: metadataOf(job) },
  }),
  run: async (job, lastEventId = 'none') => ({
    path: `/threads/${job.threadId}/runs?media=refs`,
    headers: { ...(await credentialsOf(job)), 'last-event-id': lastEventId },
    body: { ...agUiInput(job), context: metadataOf(job) },
  }),
  // With a page's first message, the widget asks whether there are accounts to connect.
  besideRun: async (job) =>
    job.workload.earlierTurns
      ? undefined
      : { path: '/connections', headers: await credentialsOf(job) },
}

export const aiSdk: Protocol = {
  run: (job) => ({ path: '/chat', body: { messages: uiMessages(job) } }),
  textOf: ({ type, delta }) => (type === 'text-delta' ? String(delta) : undefined),
  isSuccess: ({ type }) => type === 'finish',
}

/** The floor is sent a finished model request, and relays the model's own events. */
export const floor: Protocol = {
  opening: () => ({ path: '/open' }),
  run({ workload, messages }) {
    const isChat = workload.api === 'chat-completions'
    const tools = allTools(workload).map((tool) => ({ ...tool, parameters: INPUT_SCHEMA }))
    return {
      path: workload.calls ? '/tools' : '/relay',
      body: {
        stream: true,
        [workload.api === 'responses' ? 'input' : 'messages']: messages.map(
          ({ role, content }) => ({ role, content }),
        ),
        tools: isChat ? tools.map((tool) => ({ type: 'function', function: tool })) : tools,
      },
    }
  },
  textOf: ({ choices, delta }) =>
    choices?.[0]?.delta.content ?? (typeof delta === 'string' ? delta : delta?.text),
  isSuccess: ({ choices, type }) =>
    choices?.[0]?.finish_reason === 'stop' ||
    type === 'response.completed' ||
    type === 'message_stop',
}
