import { isInputRequiredResult } from '@modelcontextprotocol/client'
import type { Client, Progress, RequestOptions, Tool } from '@modelcontextprotocol/client'
import type { MCPRequestMetaInput } from '@tanstack/ai'
import type { Limits } from '../../config/limits.ts'
import { unlessAborted } from '../../util/async.ts'
import { CallError } from '../../util/errors.ts'
import { head } from '../../util/text.ts'
import { forget } from './cache.ts'
import type { Connection } from './connection.ts'
import { readInputRequest, type InputReply, type InputRequest } from './elicitation.ts'
import { faultOf, isTurnedAway, LinkError, toCallError } from './faults.ts'
import type { ListedTool } from './listing.ts'
import { buildMeta, type MetaSource } from './meta.ts'
import { toolContent, type ToolContent } from './results.ts'
import { awaitTask } from './tasks.ts'

/** How often a server may ask to be called again without a question for the user. */
const MAX_ROUNDS = 10
const ROUND_GAP_MS = 250
/** After a first burst, one report in each gap is passed on. */
const PROGRESS = { burst: 100, gapMs: 100, messageChars: 1000 }

export interface CallContext {
  limits: Limits
  signal: AbortSignal
  meta: MetaSource
}

export interface Invocation {
  args: Record<string, unknown>
  reply?: InputReply
  onProgress(progress: Progress): void
}

export type CallOutcome = { content: ToolContent } | { needs: InputRequest }

type Meta = Record<string, unknown> | undefined

/** Sends one request: with its `_meta` if it is `described`, and within the time limits. */
export type Send = <T>(
  described: MCPRequestMetaInput | undefined,
  request: (client: Client, _meta: Meta, options: RequestOptions) => Promise<T>,
) => Promise<T>

/** Runs the requests of one call under one deadline. Rejects with a `CallError`. */
export async function withinCall<T>(
  connection: Connection,
  context: CallContext,
  onProgress: Invocation['onProgress'],
  work: (send: Send) => Promise<T>,
): Promise<T> {
  const { limits } = context
  context.signal.throwIfAborted()
  const call = new AbortController()
  const { signal } = call
  // The SDK tells a legacy server the reason, so it is never the run's own.
  const stop = () => call.abort('The run was stopped.')
  context.signal.addEventListener('abort', stop)
  const deadline = setTimeout(() => call.abort(new LinkError('timeout')), limits.toolSeconds * 1000)
  const options = {
    signal,
    onprogress: thinned(onProgress),
    timeout: limits.toolIdleSeconds * 1000,
    resetTimeoutOnProgress: true,
  }

  let delivered = false
  const send: Send = async (described, request) => {
    const meta = described && (await buildMeta(context.meta, connection.target, described))
    signal.throwIfAborted()
    return connection.use((client) => {
      delivered = true
      return request(client, meta, options).catch((error: unknown) => {
        const fault = faultOf(error)
        if (isTurnedAway(error) || fault === 'unauthorized') delivered = false
        throw error
      })
    })
  }
  try {
    return await unlessAborted(work(send), signal)
  } catch (error) {
    const failure = toCallError(error, delivered)
    // The server may be down, or have changed its protocol: the next run asks again.
    const isSuspect = failure.code === 'server_error' || failure.code === 'tool_connection_lost'
    if (isSuspect && !signal.aborted) forget(connection.target.cacheKey)
    throw failure
  } finally {
    clearTimeout(deadline)
    context.signal.removeEventListener('abort', stop)
  }
}

/** Keeps a flood of progress from using up the run's output. */
function thinned(onProgress: Invocation['onProgress']): Invocation['onProgress'] {
  const startedAt = Date.now()
  let passed = 0
  return ({ progress, total, message }) => {
    if (passed >= PROGRESS.burst + (Date.now() - startedAt) / PROGRESS.gapMs) return
    passed++
    onProgress({ progress, total, message: message && head(message, PROGRESS.messageChars) })
  }
}

export async function callTool(
  send: Send,
  server: string,
  listed: ListedTool,
  { args, reply }: Invocation,
): Promise<CallOutcome> {
  const name = listed.tool
  // For the headers that mirror arguments. Without the output schema: a result that strays from
  // it is still worth more to the model than an error about a call that did run.
  const toolDefinition = { name, inputSchema: listed.inputSchema } as Tool
  const described = { method: 'tools/call', serverId: server, toolName: name, args } as const

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const result = await send(described, async (client, _meta, options) => {
      const asTask = listed.needsTask && client.getProtocolEra() !== 'modern'
      const answer = await client.callTool(
        { name, arguments: args, _meta, ...reply, ...(asTask && { task: {} }) },
        { ...options, toolDefinition, allowInputRequired: true },
      )
      return asTask ? awaitTask(client, answer, options) : answer
    })
    if (!isInputRequiredResult(result)) return { content: toolContent(result) }
    const needs = readInputRequest(result)
    if (needs.forms.length > 0) return { needs }
    reply = { requestState: needs.requestState }
    await scheduler.wait(ROUND_GAP_MS)
  }
  throw new CallError('server_error', 'The tool kept asking to be called again.')
}
