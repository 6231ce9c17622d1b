import * as z from 'zod'
import type { Limits } from '../../config/limits.ts'
import { isRecord } from '../../util/json.ts'
import type { Connection, Dialect } from './connection.ts'
import { LinkError } from './faults.ts'
import { modelToolName } from './names.ts'

const MAX_PAGES = 250
/** For servers that predate cache hints. */
const LEGACY_TTL_MS = 60_000

export interface ListedTool {
  /** As the model knows it. */
  name: string
  /** As the server knows it. */
  tool: string
  title: string | undefined
  description: string
  inputSchema: Record<string, unknown>
  readOnly: boolean
  /** Whether it runs only as a task. */
  needsTask?: boolean
}

export interface Listing {
  dialect: Dialect
  tools: ListedTool[]
  /** How long the server lets the list be reused. */
  ttlMs: number
  /** Roughly what the list takes in memory. */
  chars: number
}

const pageSchema = z.object({
  tools: z.array(z.unknown()),
  nextCursor: z.string().nullish(),
  ttlMs: z.number().nonnegative().catch(0),
})

/** Fetches every page of a server's tools. A tool too odd to use is left out alone. */
export async function listTools(connection: Connection, limits: Limits): Promise<Listing> {
  const { hasTools } = (await connection.open()).dialect
  const tools = new Map<string, ListedTool>()
  const cursors = new Set<string | undefined>()
  let ttlMs = Infinity
  let chars = 0

  for (let cursor: string | undefined; hasTools && !cursors.has(cursor);) {
    cursors.add(cursor)
    const request = { method: 'tools/list', params: { cursor } }
    const timeout = limits.discoverySeconds * 1000
    const page = await connection.use((client) => client.request(request, pageSchema, { timeout }))
    const listed = page.tools.flatMap((tool) => readTool(connection.target.name, tool) ?? [])
    chars += JSON.stringify(listed).length
    if (chars > limits.bodyBytes || cursors.size > MAX_PAGES) throw new LinkError('too_large')
    for (const tool of listed) if (!tools.has(tool.name)) tools.set(tool.name, tool)
    ttlMs = Math.min(ttlMs, page.ttlMs)
    cursor = page.nextCursor ?? undefined
  }
  // Read last, as a request may have found that the server has changed.
  const dialect = connection.dialect!
  const hasHint = dialect.discover && hasTools
  return { dialect, tools: [...tools.values()], ttlMs: hasHint ? ttlMs : LEGACY_TTL_MS, chars }
}

function readTool(server: string, tool: unknown): ListedTool | undefined {
  if (!isRecord(tool) || typeof tool.name !== 'string' || !tool.name) return undefined
  const inputSchema = tool.inputSchema ?? {}
  // Arguments are always an object, so no call could fit such a schema.
  if (!isRecord(inputSchema) || ![inputSchema.type ?? 'object'].flat().includes('object')) {
    return undefined
  }
  const annotations = isRecord(tool.annotations) ? tool.annotations : {}
  const title = textOf(tool.title) ?? textOf(annotations.title)
  return {
    name: modelToolName(server, tool.name),
    tool: tool.name,
    title,
    description: textOf(tool.description) ?? title ?? '',
    inputSchema,
    readOnly: annotations.readOnlyHint === true,
    needsTask: isRecord(tool.execution) && tool.execution.taskSupport === 'required',
  }
}

function textOf(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined
}
