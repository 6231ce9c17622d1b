import assert from 'node:assert/strict'
import { agentSocketClient } from './clients/agent-socket.ts'
import type { Client } from './clients/client.ts'
import { httpClient } from './clients/http.ts'
import * as protocols from './clients/protocols.ts'
import type { Job } from './job.ts'
import { FORMATS } from './upstream/formats.ts'
import { TOKEN_CLAIMS } from './upstream/identity.ts'
import type { Upstream } from './upstream/index.ts'
import type { Workload } from './workload.ts'

/** How to start a contestant, and how to talk to it. */
export interface Contestant {
  /** Relative to this folder. */
  entry(workload: Workload): string
  variables?(workload: Workload, upstream: Upstream): object
  /** Overrides a part of every workload. */
  always?: Partial<Workload>
  client(origin: string, workload: Workload): Client
  /** Checks beyond those that all contestants get. */
  check?(job: Job): void
}

const backchannel: Contestant = {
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
    TOKEN_KEY: protocols.CLIENT_KEY,
    AUTH: jwt
      ? {
          jwksUrl,
          ...TOKEN_CLAIMS,
          pin: { userId: 'sub' },
          tenant: operator ? 'userId' : undefined,
        }
      : 'none',
    ...(operator && {
      ADMIN_KEY: protocols.CLIENT_KEY,
      BUDGETS: { userTokensPerDay: 1e9, tenantTokensPerDay: 1e9 },
    }),
    ...(limits && { LIMITS: limits }),
  }),
  client: (origin, { openMs }) =>
    httpClient(origin, openMs === undefined ? protocols.backchannel : protocols.widget),
  check({ threadId, calls }) {
    for (const { meta } of calls) assert.equal(meta?.chatId, threadId, 'A call lacked its metadata')
  },
}

const stock: Contestant = {
  entry: ({ api }) => `workers/stock/${api}.ts`,
  client: (origin) => httpClient(origin, protocols.agUi('/agent')),
}

const aiSdk: Contestant = {
  entry: ({ api }) => `workers/ai-sdk/${api}.ts`,
  client: (origin) => httpClient(origin, protocols.aiSdk),
}

const copilotkit: Contestant = {
  entry: () => 'workers/copilotkit.ts',
  variables: (_, { modelUrl }) => ({
    OPENAI_BASE_URL: modelUrl,
    COPILOTKIT_TELEMETRY_DISABLED: 'true',
  }),
  client: (origin) => httpClient(origin, protocols.agUi('/agent/default/run')),
}

const cloudflareAgents: Contestant = {
  entry: () => 'workers/cloudflare-agents/worker.ts',
  client: agentSocketClient,
}

const floor: Contestant = {
  entry: () => 'workers/floor.ts',
  // It never shakes hands and stores nothing, so both count as delay above the floor.
  always: { servers: 'sessionless', earlierTurns: 0 },
  variables: ({ api }, { modelUrl }) => ({ MODEL_URL: modelUrl + FORMATS[api].path }),
  client: (origin) => httpClient(origin, protocols.floor),
}

/** `baseline` is Backchannel without the feature that a row is about. */
export const CONTESTANTS = {
  backchannel,
  baseline: backchannel,
  stock,
  'ai-sdk': aiSdk,
  copilotkit,
  'cf-agents': cloudflareAgents,
  floor,
}
export type Name = keyof typeof CONTESTANTS
export const PEERS: Name[] = ['stock', 'ai-sdk', 'copilotkit', 'cf-agents']
