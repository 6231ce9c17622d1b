import type { ServerConfig } from '../config/servers.ts'
import type { McpContext } from './mcp/context.ts'
import { FetchQueue } from './mcp/fetch-queue.ts'
import { McpSource } from './mcp/source.ts'
import { pageSource } from './page.ts'
import type { Tool, ToolSource } from './source.ts'

export type { ConnectionStore } from './mcp/access.ts'
export { endSavedSessions } from './mcp/saved-session.ts'

/** What the sources of one request work with. Metadata is not among it. */
export type SourceContext = Omit<McpContext, 'queue'>

/** Every source of tools that a request has. A new kind of source is added here. */
export function createSources(
  servers: ServerConfig[],
  pageTools: Tool['definition'][],
  context: SourceContext,
): ToolSource[] {
  const shared = { ...context, queue: new FetchQueue() }
  return [...servers.map((server) => new McpSource(server, shared)), pageSource(pageTools)]
}
