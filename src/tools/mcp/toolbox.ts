import type { ServerConfig } from '../../config/servers.ts'
import type { ServerFault } from '../../protocol/codes.ts'
import type { ToolOrigin } from '../../protocol/events.ts'
import { ignore } from '../../util/async.ts'
import {
  callTool,
  withinCall,
  type CallContext,
  type CallOutcome,
  type Invocation,
} from './calls.ts'
import { discover, type DiscoveryContext } from './catalog.ts'
import { Connection } from './connection.ts'
import type { ListedTool } from './listing.ts'
import { hasRequiredFields } from './meta.ts'
import { isToolOf } from './names.ts'
import { resourceTools, type Perform } from './resources.ts'
import { targetOf } from './target.ts'

/** An MCP tool in one run. The run's metadata lives in the closure of `call`, and nowhere else. */
export interface ServerTool {
  listed: ListedTool
  origin: ToolOrigin
  needsApproval: boolean
  /** Starts the handshake, if the server needs one, while the model still writes the arguments. */
  prepare(): void
  call(invocation: Invocation): Promise<CallOutcome>
}

export interface ToolboxContext extends DiscoveryContext, CallContext {
  userToken: string | undefined
  /** Told of each chunk of a reply, so that the run can bound what all its calls hold at once. */
  onRead(bytes: number): void
  onUnavailable(server: string, reason: ServerFault): void
}

/** The MCP side of one run. */
export class Toolbox {
  readonly #connections: Connection[]
  readonly #context: ToolboxContext

  constructor(servers: ServerConfig[], context: ToolboxContext) {
    this.#context = context
    this.#connections = servers
      .filter((server) => hasRequiredFields(server, context.meta.metadata))
      .map(
        (server) =>
          new Connection(targetOf(server, context.userToken), context.limits, context.onRead),
      )
  }

  /**
   * The tools of every server that is up, by the name that the model knows them by.
   * @param due Tools that are about to be called. Their servers are asked even if marked down.
   */
  async open(due: string[]): Promise<Map<string, ServerTool>> {
    const tools = await Promise.all(
      this.#connections.map((connection) => this.#toolsOf(connection, due)),
    )
    return new Map(tools.flat().map((tool) => [tool.listed.name, tool]))
  }

  close(): Promise<unknown> {
    return Promise.all(this.#connections.map((connection) => connection.close()))
  }

  async #toolsOf(connection: Connection, due: string[]): Promise<ServerTool[]> {
    const { target } = connection
    const insist = due.some((name) => isToolOf(target.name, name))
    const found = await discover(connection, this.#context, insist)
    if ('fault' in found) {
      this.#context.onUnavailable(target.name, found.fault)
      return []
    }
    const tools = found.listing.tools
      .filter(({ tool }) => isAllowed(target, tool))
      .map((listed) =>
        this.#bind(connection, listed, (send, invocation) =>
          callTool(send, target.name, listed, invocation),
        ),
      )
    const readers = target.resources ? resourceTools(target.name) : []
    return tools.concat(readers.map(([listed, perform]) => this.#bind(connection, listed, perform)))
  }

  #bind(connection: Connection, listed: ListedTool, perform: Perform): ServerTool {
    const { name: server, approval } = connection.target
    const needsApproval = approval === 'always' || (approval === 'writes' && !listed.readOnly)
    return {
      listed,
      origin: { server, tool: listed.tool, title: listed.title, readOnly: listed.readOnly },
      needsApproval,
      prepare: () => void (needsApproval || connection.open().catch(ignore)),
      call: (invocation) =>
        withinCall(connection, this.#context, invocation.onProgress, (send) =>
          perform(send, invocation),
        ),
    }
  }
}

export function isAllowed({ tools: { allow, deny } }: ServerConfig, tool: string): boolean {
  return (allow?.includes(tool) ?? true) && !deny?.includes(tool)
}
