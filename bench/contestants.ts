import assert from 'node:assert/strict'
import type { Job } from './job.ts'
import { allTools, INPUT_SCHEMA } from './upstream/catalog.ts'
import { FORMATS } from './upstream/formats.ts'
import { signToken, TOKEN_CLAIMS } from './upstream/identity.ts'
import type { Upstream } from './upstream/index.ts'
import type { Workload } from './workload.ts'

export interface RunRequest {
  path: string
  headers?: Record<string, string>
  body: object
}

/** The fields that are read from any contestant's events. */
export interface StreamEvent {
  type?: string
  delta?: string | { text?: string }
  choices?: { delta: { content?: string }; finish_reason: string | null }[]
}

/** How to start a contestant, ask it for a run and read its reply. */
export interface Contestant {
  /** Relative to this folder. */
  entry(workload: Workload): string
  variables?(workload: Workload, upstream: Upstream): object
  /** Overrides a part of every workload. */
  always?: Partial<Workload>
  request(job: Job): RunRequest | Promise<RunRequest>
  textOf(event: StreamEvent): string | undefined
  isSuccess(lastEvent: StreamEvent): boolean
  /** Checks beyond those that all contestants get. */
  check?(job: Job): void
}

const agUiInput = ({ id, threadId, messages }: Job) => ({
  threadId,
  runId: id,
  messages,
  tools: [],
  context: [],
  state: {},
  forwardedProps: {},
})

const agUiEvents = {
  textOf: ({ type, delta }: StreamEvent) =>
    type === 'TEXT_MESSAGE_CONTENT' || type === 'TEXT_MESSAGE_CHUNK' ? String(delta) : undefined,
  isSuccess: ({ type }: StreamEvent) => type === 'RUN_FINISHED',
}

const CLIENT_KEY = crypto.randomUUID()

const backchannel: Contestant = {
  ...agUiEvents,
  entry({ countRows, operator }) {
    if (countRows) return 'workers/row-counter.ts'
    return operator ? 'workers/operator.ts' : '../src/worker.ts'
  },
  variables: ({ api, jwt, limits, operator }, { jwksUrl, servers }) => ({
    // The peers offer every tool, so none is held back.
    MCP_SERVERS: Object.fromEntries(
      Object.entries(servers).map(([name, server]) => [
        name,
        { ...server, tools: { always: '*' } },
      ]),
    ),
    MODEL_API: api,
    TOKEN_KEY: CLIENT_KEY,
    AUTH: jwt
      ? {
          jwksUrl,
          ...TOKEN_CLAIMS,
          pin: { userId: 'sub' },
          tenant: operator ? 'userId' : undefined,
        }
      : 'none',
    ...(operator && {
      ADMIN_KEY: CLIENT_KEY,
      BUDGETS: { userTokensPerDay: 1e9, tenantTokensPerDay: 1e9 },
    }),
    ...(limits && { LIMITS: limits }),
  }),
  request: async (job): Promise<RunRequest> => ({
    path: job.workload.storedMessages === undefined ? '/agent' : `/threads/${job.threadId}/runs`,
    headers: job.workload.jwt
      ? { authorization: `Bearer ${await signToken(job.id)}` }
      : { 'x-client-key': CLIENT_KEY },
    body: {
      ...agUiInput(job),
      context: [{ description: 'mcp__jobId', value: JSON.stringify(job.id) }],
    },
  }),
  check({ id, calls }) {
    for (const { meta } of calls) assert.equal(meta?.jobId, id, 'A call lacked its metadata')
  },
}

const stock: Contestant = {
  ...agUiEvents,
  entry: ({ api }) => `workers/stock/${api}.ts`,
  request: (job) => ({ path: '/agent', body: agUiInput(job) }),
}

const aiSdk: Contestant = {
  entry: ({ api }) => `workers/ai-sdk/${api}.ts`,
  request: ({ messages }) => ({
    path: '/chat',
    body: {
      messages: messages.map(({ id, role, content }) => ({
        id,
        role,
        parts: [{ type: 'text', text: content }],
      })),
    },
  }),
  textOf: ({ type, delta }) => (type === 'text-delta' ? String(delta) : undefined),
  isSuccess: ({ type }) => type === 'finish',
}

const copilotkit: Contestant = {
  ...agUiEvents,
  entry: () => 'workers/copilotkit.ts',
  variables: (_, { modelUrl }) => ({
    OPENAI_BASE_URL: modelUrl,
    COPILOTKIT_TELEMETRY_DISABLED: 'true',
  }),
  request: (job) => ({ path: '/agent/default/run', body: agUiInput(job) }),
}

const floor: Contestant = {
  entry: () => 'workers/floor.ts',
  // It never shakes hands, so a handshake counts as delay above the floor.
  always: { servers: 'sessionless' },
  variables: ({ api }, { modelUrl }) => ({ MODEL_URL: modelUrl + FORMATS[api].path }),
  request({ workload, messages }) {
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

/** `baseline` is Backchannel without the feature that a row is about. */
export const CONTESTANTS = {
  backchannel,
  baseline: backchannel,
  stock,
  'ai-sdk': aiSdk,
  copilotkit,
  floor,
}
export type Name = keyof typeof CONTESTANTS
export const PEERS: Name[] = ['stock', 'ai-sdk', 'copilotkit']
