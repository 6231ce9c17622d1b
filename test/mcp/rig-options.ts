import type { AppOptions } from '../../src/index.ts'

/** Each request names its MCP servers, so one Worker can meet a new server in every test. */
export const RIG_OPTIONS: AppOptions = {
  authenticate: ({ headers }) => ({
    id: 'tester',
    claims: { servers: JSON.parse(headers.get('x-servers') ?? '{}') },
  }),
  mcpServers: ({ user }) =>
    user?.claims?.servers as Extract<AppOptions['mcpServers'], Record<string, unknown>>,
}
