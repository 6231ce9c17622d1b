import type { RunSettings } from '../config/config.ts'
import { localSource } from './local.ts'
import type { McpContext } from './mcp/context.ts'
import { FetchQueue } from './mcp/fetch-queue.ts'
import { McpSource } from './mcp/source.ts'
import { Standby } from './mcp/standby.ts'
import { pageSource } from './page.ts'
import type { Tool, ToolSource } from './source.ts'

export type { ConnectionStore } from './mcp/access.ts'
export { endSavedSessions } from './mcp/saved-session.ts'
export { Standby }

/** What the sources of one request work with. Metadata is not among it. */
export type SourceContext = Omit<McpContext, 'queue'> & { standby: Standby | undefined }

/** Every source of tools that a request has. A new kind of source is added here. */
export function createSources(
  { servers, localTools }: Pick<RunSettings, 'servers' | 'localTools'>,
  pageTools: Tool['definition'][],
  context: SourceContext,
): ToolSource[] {
  const shared = { ...context, queue: new FetchQueue() }
  const hasLocal = Object.keys(localTools).length > 0
  const local = hasLocal ? [localSource(localTools, context.limits.toolSeconds)] : []
  return [
    ...servers.map((server) => new McpSource(server, shared, context.standby)),
    ...local,
    pageSource(pageTools),
  ]
}
