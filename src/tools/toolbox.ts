import type { MCPRequestMetaInput } from '@tanstack/ai'
import type { Message, ToolOrigin } from '../protocol/events.ts'
import { CallError } from '../util/errors.ts'
import { structureFault } from '../util/json-structure.ts'
import { isRecord } from '../util/json.ts'
import { parseExactJson } from '../util/exact-json.ts'
import { connectedResult, holdForAuthorization } from './authorization.ts'
import { Catalog } from './catalog.ts'
import { buildMeta, localContext, type MetaSource } from './meta.ts'
import { guessOrigin, isToolOf } from './names.ts'
import { hasRequiredFields, isAllowed, needsApproval, type Policy } from './policy.ts'
import { filterOutcome, type ResultFilter } from './result-filter.ts'
import type {
  CallObserver,
  CallOutcome,
  CallState,
  InputReply,
  Invocation,
  OfferedTool,
  Tool,
  ToolSource,
  ViewResource,
} from './source.ts'

/** A call to make, with what the user has said about it. It never comes from a client's history. */
export interface PlannedCall extends CallState {
  call: CallToMake
}

/** A call of the model, or of a view. */
export interface CallToMake {
  id: string
  /** As the model knows the tool. */
  name: string
  /** JSON text, if the model got it right. */
  arguments: string
  /** The source whose view made the call. Absent if the model did. */
  app?: string
}

/**
 * The tools that one request may use. Every call goes through `call()`, which is where policy,
 * approval and `_meta` apply, whatever the source.
 */
export class Toolbox {
  readonly #sources: ToolSource[]
  readonly #meta: MetaSource
  readonly #filter: ResultFilter | undefined
  readonly #toolChars: number
  /** For the log: how many fields each server was last sent, and which servers lacked a required one. */
  readonly delivery = { fields: new Map<string, number>(), withheld: [] as string[] }
  #catalog = new Catalog([], Infinity)

  constructor(sources: ToolSource[], meta: MetaSource, toolChars: number, filter?: ResultFilter) {
    this.#toolChars = toolChars
    this.#filter = filter
    this.#sources = sources
    this.#meta = meta
  }

  /**
   * Asks the sources for their tools, side by side.
   * @param needed Names of tools that are about to be called.
   */
  async open(needed: string[] = []): Promise<void> {
    this.#adopt(await Promise.all(this.#sources.map((source) => this.#list(source, needed))))
  }

  /**
   * Opens as soon as each source has given its list, or a guess at it. After a guess, no call may be
   * made until `confirming` has resolved: the true lists are then in place.
   */
  async openEarly(): Promise<{ confirming?: Promise<void> }> {
    const lists: OfferedTool[][] = []
    const guessing = new Set<ToolSource>()
    const listings = this.#sources.map((source, index) => {
      const guess = Promise.withResolvers<void>()
      const whole = this.#list(source, [], (tools) => {
        lists[index] = tools
        guessing.add(source)
        guess.resolve()
      }).then((tools) => {
        lists[index] = tools
        guessing.delete(source)
      })
      return { whole, early: Promise.race([whole, guess.promise]) }
    })
    await Promise.all(listings.map(({ early }) => early))
    this.#adopt(lists)
    if (guessing.size === 0) return {}
    const listed = Promise.all(listings.map(({ whole }) => whole))
    return { confirming: listed.then(() => this.#adopt(lists)) }
  }

  /** What the sources tell the model, to follow the system prompt. */
  instructions(): string[] {
    return this.#sources.flatMap((source) => source.instructions ?? [])
  }

  definitions(history: Iterable<Message>): Tool['definition'][] {
    return this.#catalog.definitions(history)
  }

  /** Absent for a page tool, and for a name that no call could succeed under. */
  originOf(name: string, app?: string): ToolOrigin | undefined {
    const offered = this.#catalog.find(name, app)
    if (offered) return offered.tool.origin
    // The call may go through once the user has connected, and nothing says that it only reads.
    const server = this.#catalog.connectorFor(name)?.policy?.name
    return server === undefined ? undefined : { ...guessOrigin(name), server, readOnly: false }
  }

  /** Lets a tool get ready for a call that will not have to wait for the user. */
  prepare(name: string): void {
    const offered = this.#catalog.find(name)
    if (offered && !waitsForApproval(offered)) offered.tool.prepare?.()
  }

  /** Makes a call, or says what it must wait for. Rejects with a `CallError` if it fails. */
  async call(request: PlannedCall, observer: CallObserver): Promise<CallOutcome> {
    const { call, approved, input } = request
    if (approved === false) throw declined(request)
    // While a source is not connected, a call to any of its tools asks the user to connect it.
    const connector = this.#catalog.connectorFor(call.name)
    if (request.connects && !connector)
      return connectedResult(request.connects, this.#catalog.allDefinitions())
    const offered = this.#catalog.find(call.name, call.app) ?? connector
    // What the user approved was a server's tool, so a page tool of that name will not do.
    if (!offered || (approved && !offered.policy)) throw notOffered(request)
    const args = parseArguments(call.arguments)
    if (!approved && waitsForApproval(offered, call.app))
      return { type: 'pause', wait: { reason: 'tool_call' } }

    const { tool, policy } = offered
    const isForView = Boolean(tool.view) || call.app !== undefined
    let calling = tool.call({ ...observer, ...this.#access(policy), args, input, isForView })
    if (this.#filter && policy && tool.origin) {
      const info = {
        id: call.id,
        server: tool.origin.server,
        tool: tool.origin.tool,
        args: parseArguments(call.arguments),
      }
      calling = filterOutcome(calling, info, this.#filter, observer.signal)
    }
    const outcome = await calling.catch((error: unknown) => {
      throw afterDecline(error, input) ?? error
    })
    if (outcome.type === 'result' && tool.view && policy && call.app === undefined)
      return { ...outcome, app: { serverId: policy.name, resourceUri: tool.view.uri } }
    const onlyConnects = tool.connects && tool.definition.name === call.name
    return holdForAuthorization(outcome, {
      ...request,
      ...(onlyConnects && { connects: policy?.name }),
    })
  }

  /**
   * Reads the view of one of a source's permitted tools. It is code, not a result, so it needs no
   * approval and passes no filter. `undefined` if there is none. Rejects with a `CallError`.
   */
  async loadView(
    source: string,
    uri: string,
    observer: CallObserver,
  ): Promise<ViewResource | undefined> {
    const owner = this.#catalog.ownerOfView(source, uri)
    const invocation = { ...observer, args: {}, input: undefined, isForView: true }
    return owner?.tool.view?.load({ ...invocation, ...this.#access(owner.policy) })
  }

  /** Never rejects. */
  async close(): Promise<void> {
    await Promise.all(this.#sources.map((source) => source.close?.()))
  }

  #adopt(lists: OfferedTool[][]): void {
    this.#catalog = new Catalog(lists.flat(), this.#toolChars)
  }

  /** What a tool may learn of the metadata. */
  #access(policy: Policy | undefined): Pick<Invocation, 'meta' | 'context'> {
    return {
      meta: async (described) => policy && this.#metaFor(policy, described),
      context: () => localContext(this.#meta),
    }
  }

  async #metaFor(policy: Policy, described: MCPRequestMetaInput) {
    const meta = await buildMeta(this.#meta, policy, described)
    const fields = Object.keys(meta ?? {}).filter((key) => key !== 'traceparent')
    this.delivery.fields.set(policy.name, fields.length)
    return meta
  }

  async #list(
    source: ToolSource,
    needed: string[],
    onGuess?: (tools: OfferedTool[]) => void,
  ): Promise<OfferedTool[]> {
    const { policy } = source
    if (policy && !hasRequiredFields(policy, this.#meta.metadata)) {
      this.delivery.withheld.push(policy.name)
      return []
    }
    const permitted = (tools: Tool[]) =>
      tools.filter((tool) => this.#permits(tool, policy)).map((tool) => ({ tool, policy }))
    const tools = await source.list({
      needed: policy ? needed.some((name) => isToolOf(policy.name, name)) : false,
      onGuess: onGuess && ((guessed) => onGuess(permitted(guessed))),
    })
    return permitted(tools)
  }

  #permits({ definition, origin, builtIn }: Tool, policy: Policy | undefined): boolean {
    if (policy && origin) return isAllowed(policy, origin.tool, builtIn)
    // The page must not stand in for a server's tool, even one that is down, denied or withheld.
    return !this.#sources.some(({ policy }) => policy && isToolOf(policy.name, definition.name))
  }
}

function waitsForApproval(
  { tool: { origin, connects }, policy }: OfferedTool,
  app?: string,
): boolean {
  if (!policy || !origin || connects) return false
  // A view that loads again could repeat a write, so no setting lets one through unasked.
  return needsApproval(policy, origin) || (app !== undefined && !origin.readOnly)
}

function declined({ sentBefore, authorizations }: PlannedCall): CallError {
  if (authorizations) {
    const message = 'The user did not connect their account, so the call did not go through.'
    return new CallError('declined', message, { sent: sentBefore })
  }
  return sentBefore
    ? new CallError('declined', "The user declined the tool's questions.", { sent: true })
    : new CallError('declined', 'The user declined this call, so it did not run.')
}

/** A tool that gives up because the user declined its form has not failed. */
function afterDecline(error: unknown, input: InputReply | undefined): CallError | undefined {
  if (!(error instanceof CallError) || error.code !== 'tool_error') return undefined
  if (!Object.values(input?.inputResponses ?? {}).some(({ action }) => action === 'decline'))
    return undefined
  const message = `The user declined the tool's form. The tool answered: ${error.message}`
  return new CallError('declined', message, { sent: true })
}

function notOffered({ approved, sentBefore = false }: PlannedCall): CallError {
  if (!approved) {
    const message = 'No tool of this name is available. Use one of the tools offered.'
    return new CallError('unknown_tool', message)
  }
  const fate = sentBefore ? "it did not get the user's answers" : 'the call did not run'
  const message = `The tool or its server is not available now, so ${fate}.`
  return new CallError('server_error', message, { sent: sentBefore })
}

function parseArguments(text: string): Record<string, unknown> {
  const args = parseExactJson(text.trim() || '{}')
  if (isRecord(args)) return args
  const problem = structureFault(text) ? 'are nested too deeply' : 'are not a valid JSON object'
  throw new CallError('invalid_arguments', `The arguments ${problem}. Nothing ran; try again.`)
}
