import type { ServerConfig } from '../../config/servers.ts'
import { READ_RESOURCE } from '../../protocol/apps.ts'
import { ignore, unlessAborted } from '../../util/async.ts'
import { CallError } from '../../util/errors.ts'
import { head } from '../../util/text.ts'
import type { CallOutcome, Invocation, ListOptions, Tool, ToolSource } from '../source.ts'
import { cache, markInDoubt, type CacheEntry } from './cache.ts'
import { Call } from './call.ts'
import { askToConnect, connectTool } from './connect-tool.ts'
import { Connection } from './connection.ts'
import type { McpContext } from './context.ts'
import { discover, refresh } from './discovery.ts'
import { AuthorizationRequired, isHeaderMismatch, toCallError } from './errors.ts'
import type { ListedTool } from './listing.ts'
import { resourceTools, type ResourceTool } from './resources.ts'
import { SessionKeeper } from './saved-session.ts'
import type { Standby } from './standby.ts'
import { identify, targetOf, type Target } from './target.ts'
import { callTool } from './tool-call.ts'
import { readView } from './view.ts'

const MAX_INSTRUCTIONS_CHARS = 20_000

type Perform = ResourceTool['perform']

/** The tools of one MCP server, for one run. */
export class McpSource implements ToolSource {
  readonly policy: Target
  instructions: string | undefined
  readonly #context: McpContext
  readonly #standby: Standby | undefined
  readonly #keeper: SessionKeeper
  readonly #connection: Connection
  /** For listing, where `#connection` must not be used. */
  readonly #spares: Connection[] = []

  constructor(server: ServerConfig, context: McpContext, standby: Standby | undefined) {
    const target = (this.policy = targetOf(server, context))
    this.#context = context
    this.#standby = standby
    this.#keeper = new SessionKeeper(server, context)
    this.#connection = new Connection(target, context.limits, {
      onSessionLost: (session) => this.#keeper.onLost(session),
      onProtocolChanged: () => markInDoubt(target.cacheKey),
      takeSession: () => standby?.take(target),
    })
  }

  async list({ needed, onGuess }: ListOptions): Promise<Tool[]> {
    const { name, auth } = this.policy
    try {
      if (!(await identify(this.policy))) return this.#whileUnconnected()
    } catch (error) {
      this.#context.report(error)
      this.#context.onUnavailable(name, 'unreachable')
      return []
    }
    // A first listing that is under way will be done sooner than a new one.
    const warming =
      !cache.peek(this.policy.cacheKey)?.listing && this.#standby?.warming(this.policy)
    if (warming) await unlessAborted(warming, this.#context.signal)

    const saved = await this.#keeper.load()
    if (saved) this.#connection.resume(saved)
    // A list is shared with other users, so it never comes from a session that calls have shaped.
    const connection = saved ? this.#spareConnection() : this.#connection
    const entry = await discover(connection, this.#context, {
      force: needed,
      onStale: onGuess && ((stale) => onGuess(this.#offer(stale))),
    })
    const { listing, failure, inDoubt } = entry
    const tools = this.#offer(entry)
    if (auth === 'oauth' && failure?.wantsOAuth) return this.#whileUnconnected()
    // One failed listing is not worth telling of while the last list serves, and calls still work.
    if (failure && (!listing || inDoubt)) this.#context.onUnavailable(name, failure.fault)
    return tools
  }

  async warm(): Promise<void> {
    if (!(await identify(this.policy).catch(this.#context.report))) return
    const wantsSession = !(await this.#keeper.hasAny())
    await this.#standby?.warm(this.policy, this.#context, wantsSession)
  }

  async close(): Promise<void> {
    await Promise.all([this.#connection, ...this.#spares].map((connection) => connection.close()))
  }

  /** The tools of a cache entry. Its instructions become the source's. */
  #offer({ listing, protocol, failure }: CacheEntry): Tool[] {
    const text = listing && head(protocol?.instructions ?? '', MAX_INSTRUCTIONS_CHARS)
    this.instructions = text
      ? `The server "${this.policy.name}" says this about its tools:\n${text.toWellFormed()}`
      : undefined
    if (!listing) return []
    // The tool may write by now, so an unconfirmed hint waives no approval.
    const tools = listing.tools.map((listed) =>
      this.#serverTool(listed, !failure && listed.readOnly),
    )
    return tools.concat(this.#resourceTools())
  }

  #whileUnconnected(): Tool[] {
    if (this.#context.connections) return [connectTool(this.policy)]
    // This caller has nowhere to keep a connection.
    this.#context.onUnavailable(this.policy.name, 'unauthorized')
    return []
  }

  /** Views may read resources even where the model may not. */
  #resourceTools(): Tool[] {
    const { name, resources, apps } = this.policy
    if (!resources && !apps) return []
    return resourceTools(name).map((tool) => ({
      ...this.#bind(tool, true),
      builtIn: true,
      hidden: !resources,
      openToApps: apps && tool.name === READ_RESOURCE,
    }))
  }

  #view(uri: string): Tool['view'] {
    const load = (invocation: Invocation) => {
      const call = this.#newCall(invocation, true)
      return call
        .run(() => readView(call, this.policy.name, uri))
        .catch((error: unknown) => {
          throw error instanceof AuthorizationRequired ? toCallError(error, false) : error
        })
    }
    return { uri, load }
  }

  #serverTool(listed: ListedTool, readOnly: boolean): Tool {
    const { definition, name, title, ui } = listed
    const { apps } = this.policy
    const perform: Perform = (call, invocation) =>
      callTool(call, this.policy, listed, invocation).catch(async (error: unknown) => {
        const current = isHeaderMismatch(error) && (await this.#listAgain(listed))
        // A tool that has become a write since has not been approved as one.
        if (!current || (readOnly && !current.readOnly)) throw error
        return callTool(call, this.policy, current, invocation)
      })
    return {
      ...this.#bind({ definition, name, title, perform }, readOnly),
      hidden: ui.hidden,
      openToApps: apps && ui.openToApps,
      view: apps && ui.viewUri ? this.#view(ui.viewUri) : undefined,
    }
  }

  #bind(
    { definition, name, title, perform }: Omit<ResourceTool, 'title'> & { title?: string },
    readOnly: boolean,
  ): Tool {
    return {
      definition,
      origin: { server: this.policy.name, tool: name, title, readOnly },
      searchable: true,
      prepare: () => void this.#connection.open().catch(ignore),
      call: (invocation) => this.#call(perform, invocation, readOnly),
    }
  }

  async #call(perform: Perform, invocation: Invocation, readOnly: boolean): Promise<CallOutcome> {
    const call = this.#newCall(invocation, readOnly)
    try {
      return await call.run(() => perform(call, invocation))
    } catch (error) {
      if (error instanceof AuthorizationRequired) return askToConnect(this.policy)
      const code = error instanceof CallError && !call.signal.aborted && error.code
      if (code === 'server_error' || code === 'tool_connection_lost')
        markInDoubt(this.policy.cacheKey)
      throw error
    }
  }

  #newCall(invocation: Invocation, readOnly: boolean): Call {
    const setup = { connection: this.#connection, keeper: this.#keeper, context: this.#context }
    return new Call({ ...setup, invocation, readOnly })
  }

  /** The tool as the server lists it now. */
  async #listAgain({ name }: ListedTool): Promise<ListedTool | undefined> {
    const { listing, failure } = await refresh(this.#spareConnection(), this.#context)
    return failure ? undefined : listing?.tools.find((tool) => tool.name === name)
  }

  #spareConnection(): Connection {
    const connection = new Connection(this.policy, this.#context.limits)
    this.#spares.push(connection)
    return connection
  }
}
