import * as z from 'zod'
import type { Limits } from '../../config/limits.ts'
import { unlessAborted } from '../../util/async.ts'
import { isRecord } from '../../util/json.ts'
import { modelToolName } from '../names.ts'
import type { Tool } from '../source.ts'
import { readToolUi, type ToolUi } from './tool-ui.ts'
import type { Connection, SendOptions } from './connection.ts'
import { McpError } from './errors.ts'
import { readHeaderParams, type HeaderParam } from './headers.ts'

const MAX_PAGES = 250
/** For servers that predate cache hints. */
const LEGACY_TTL_MS = 60_000

/** A tool as its server lists it. Plain data, so that it can be cached. */
export interface ListedTool {
  ui: ToolUi
  definition: Tool['definition']
  /** As the server knows it. */
  name: string
  title: string | undefined
  readOnly: boolean
  /** Whether a legacy server runs it only as a task. */
  needsTask: boolean
  headerParams: HeaderParam[]
}

export interface Listing {
  tools: ListedTool[]
  /** How long the server lets the list be reused. */
  ttlMs: number
}

const pageSchema = z.object({
  tools: z.array(z.unknown()),
  nextCursor: z.string().nullish(),
  ttlMs: z.number().nonnegative().catch(0),
})

/** Fetches every page of a server's tools. A tool too odd to use is left out alone. */
export async function listTools(
  connection: Connection,
  limits: Limits,
  options: SendOptions,
): Promise<Listing> {
  const { hasTools } = (await unlessAborted(connection.open(), options.signal)).protocol
  if (!hasTools) return { tools: [], ttlMs: LEGACY_TTL_MS }

  const tools = new Map<string, ListedTool>()
  const cursors = new Set<string | undefined>()
  let ttlMs = Infinity
  let chars = 0
  for (let cursor: string | undefined; !cursors.has(cursor);) {
    cursors.add(cursor)
    const request = { method: 'tools/list', params: { cursor } }
    const page = await connection.request(() => request, pageSchema, options)
    const isModern = Boolean(connection.protocol?.discover)
    const listed = page.tools.flatMap((tool) => readTool(connection.target.name, tool) ?? [])
    const json = JSON.stringify(listed)
    chars += json.length
    if (chars > limits.bodyBytes || cursors.size > MAX_PAGES) throw new McpError('too_large')

    const mirrors = isModern && json.includes('"x-mcp-header"')
    for (const tool of listed) {
      const { name, inputSchema } = tool.definition
      const headerParams = mirrors ? readHeaderParams(inputSchema) : []
      if (headerParams && !tools.has(name)) tools.set(name, { ...tool, headerParams })
    }
    ttlMs = Math.min(ttlMs, isModern ? page.ttlMs : LEGACY_TTL_MS)
    cursor = page.nextCursor ?? undefined
  }
  return { tools: [...tools.values()], ttlMs }
}

/** Whether two lists differ in nothing but their order. */
export function areSameTools(one: ListedTool[], other: ListedTool[]): boolean {
  const known = new Set(one.map((tool) => JSON.stringify(tool)))
  return one.length === other.length && other.every((tool) => known.has(JSON.stringify(tool)))
}

function readTool(server: string, tool: unknown): Omit<ListedTool, 'headerParams'> | undefined {
  if (!isRecord(tool) || typeof tool.name !== 'string' || !tool.name) return undefined
  const inputSchema = tool.inputSchema ?? {}
  // Arguments are always an object, so no call could fit a schema of another type.
  if (!isRecord(inputSchema) || ![inputSchema.type ?? 'object'].flat().includes('object')) {
    return undefined
  }
  const annotations = isRecord(tool.annotations) ? tool.annotations : {}
  const title = textOf(tool.title) ?? textOf(annotations.title)
  const description = textOf(tool.description) ?? title ?? ''
  return {
    definition: { name: modelToolName(server, tool.name), description, inputSchema },
    name: tool.name,
    title,
    readOnly: annotations.readOnlyHint === true,
    ui: readToolUi(tool._meta),
    needsTask: isRecord(tool.execution) && tool.execution.taskSupport === 'required',
  }
}

function textOf(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined
}
