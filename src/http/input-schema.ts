import * as z from 'zod'
import { isRecord } from '../util/json.ts'
import { TOOL_NAME } from '../util/text.ts'

// The fields of AG-UI's RunAgentInput that the service reads; all others are dropped here.
// The schemas of @ag-ui/core would keep unknown fields, and bring all of zod's locales.

/** Of `tools`, `resume` and one message's `toolCalls`. */
const MAX_ENTRIES = 1000
/** Of all page tools together, as JSON. Every model request holds them. */
const MAX_PAGE_TOOL_CHARS = 200_000
const MAX_MIME_TYPE_CHARS = 255
const MAX_FILENAME_CHARS = 255
const MAX_LINK_CHARS = 16_384

const idSchema = z.string().min(1).max(256)

/** Some clients write an absent field as `null`. */
function absent<T>(schema: z.ZodType<T>) {
  return schema.nullish().transform((value) => value ?? undefined)
}

const anyList = z.custom<unknown[]>(Array.isArray, 'expected a list')

/** Stops at the first bad entry. `z.array` would collect an issue for every one. */
function list<T>(entry: z.ZodType<T>, max = Infinity) {
  return anyList
    .refine(({ length }) => length <= max, `expected at most ${max} entries`)
    .transform((values, context) => {
      const entries: T[] = []
      for (const value of values) {
        const { data, error } = entry.safeParse(value)
        if (error) {
          addIssues(context, error, [entries.length])
          break
        }
        entries.push(data)
      }
      return entries
    })
}

function addIssues(context: z.RefinementCtx, { issues }: z.ZodError, under: number[] = []): void {
  for (const { path, message } of issues)
    context.addIssue({ code: 'custom', path: [...under, ...path], message })
}

/** A field of `metadata`, which clients use as they please. If it is malformed, it is dropped. */
function lenient<T>(schema: z.ZodType<T>) {
  return schema.optional().catch(undefined)
}

const textPart = z.object({ type: z.literal('text'), text: z.string() })

function content(mimeType: z.ZodType<string>, link: z.ZodType<string>) {
  const mediaPart = z.object({
    type: z.literal(['image', 'audio', 'video', 'document']),
    source: z.discriminatedUnion('type', [
      z.object({ type: z.literal('data'), value: z.string(), mimeType }),
      z.object({ type: z.literal(['url', 'file']), value: link }),
    ]),
    metadata: lenient(z.object({ filename: z.string().max(MAX_FILENAME_CHARS) })),
  })
  const parts = list(z.discriminatedUnion('type', [textPart, mediaPart]))
  // Not a union, whose issue would not say what is wrong with a part.
  return z.unknown().transform((value, context) => {
    if (typeof value === 'string') return value
    const { data, error } = parts.safeParse(value)
    if (error) addIssues(context, error)
    return data ?? z.NEVER
  })
}

const userContent = content(
  z.string().max(MAX_MIME_TYPE_CHARS),
  z
    .string()
    .refine(
      (link) => link.length <= MAX_LINK_CHARS || link.startsWith('data:'),
      `expected at most ${MAX_LINK_CHARS} characters`,
    ),
)

/** Unbounded, as a client sends back what a server made. The model never gets a tool's media. */
const toolContent = content(z.string(), z.string())

const id = z.string().max(256)
const encryptedValue = absent(z.string())

const shortText = lenient(z.string().max(64))

const toolCall = z.object({
  id: z.string(),
  type: z.literal('function'),
  function: z.object({ name: z.string(), arguments: z.string() }),
  encryptedValue,
})

const message = z.discriminatedUnion('role', [
  z.object({ id, role: z.literal('user'), content: userContent }),
  z.object({
    id,
    role: z.literal('assistant'),
    content: absent(z.string()),
    toolCalls: absent(list(toolCall, MAX_ENTRIES)),
    metadata: lenient(z.object({ scope: shortText })),
  }),
  z.object({
    id,
    role: z.literal('tool'),
    toolCallId: z.string(),
    content: toolContent,
    error: absent(z.string()),
    metadata: lenient(z.object({ scope: shortText, error: shortText, sent: lenient(z.boolean()) })),
  }),
  z.object({ id, role: z.literal('reasoning'), content: z.string(), encryptedValue }),
  z.object({ role: z.literal(['system', 'developer', 'activity']) }),
])

const pageTool = z.object({
  name: z
    .string()
    .regex(TOOL_NAME, 'expected up to 64 letters, digits, _ and -, with a letter or _ first'),
  description: absent(z.string()),
  parameters: absent(z.custom<Record<string, unknown>>(isRecord, 'expected a JSON Schema object')),
})

const answer = z.object({
  interruptId: id,
  status: z.enum(['resolved', 'cancelled']),
  payload: z.unknown().optional(),
})

export const appCallSchema = z.object({
  messageId: id,
  tool: idSchema,
  args: z.custom<Record<string, unknown>>(isRecord, 'expected an object').default({}),
})

export const viewSchema = z.object({
  threadId: idSchema,
  serverId: z.string(),
  resourceUri: z.string(),
})

export const inputSchema = z.object({
  threadId: idSchema,
  runId: idSchema,
  messages: list(message),
  tools: absent(
    list(pageTool, MAX_ENTRIES)
      .refine(
        (tools) => new Set(tools.map(({ name }) => name)).size === tools.length,
        'two tools have the same name',
      )
      .refine(
        (tools) => JSON.stringify(tools).length <= MAX_PAGE_TOOL_CHARS,
        `expected at most ${MAX_PAGE_TOOL_CHARS} characters of tools in all`,
      ),
  ),
  context: absent(anyList),
  resume: absent(list(answer, MAX_ENTRIES)),
  appCall: absent(appCallSchema),
})
