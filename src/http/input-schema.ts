import * as z from 'zod'
import { isRecord } from '../util/json.ts'
import { TOOL_NAME } from '../util/text.ts'

// The fields of AG-UI's RunAgentInput that the service reads; all others are dropped here.
// The schemas of @ag-ui/core would keep unknown fields, and bring all of zod's locales.

/** Of `tools`, `resume` and one message's `toolCalls`. */
const MAX_ENTRIES = 1000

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
          for (const { path, message } of error.issues)
            context.addIssue({ code: 'custom', path: [entries.length, ...path], message })
          break
        }
        entries.push(data)
      }
      return entries
    })
}

const textPart = z.object({ type: z.literal('text'), text: z.string() })
const dataSource = z.object({ type: z.literal('data'), value: z.string(), mimeType: z.string() })
const urlSource = z.object({ type: z.literal('url'), value: z.string() })
const fileSource = z.object({ type: z.literal('file'), value: z.string() })

function content<Media extends z.ZodObject<{ type: z.ZodLiteral<string> }>>(
  media: Media,
  kinds: string,
) {
  const parts = list(z.discriminatedUnion('type', [textPart, media]))
  return z.union([z.string(), parts], `expected text, or a list of ${kinds}`)
}

const userContent = content(
  z.object({
    type: z.literal('image'),
    source: z.discriminatedUnion('type', [dataSource, urlSource]),
  }),
  'text and image parts, each image with a data or url source',
)

const toolContent = content(
  z.object({
    type: z.literal(['image', 'audio', 'video', 'document']),
    source: z.discriminatedUnion('type', [dataSource, urlSource, fileSource]),
  }),
  'content parts',
)

const id = z.string().max(256)
const encryptedValue = absent(z.string())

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
  }),
  z.object({
    id,
    role: z.literal('tool'),
    toolCallId: z.string(),
    content: toolContent,
    error: absent(z.string()),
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

export const inputSchema = z.object({
  threadId: idSchema,
  runId: idSchema,
  messages: list(message),
  tools: absent(
    list(pageTool, MAX_ENTRIES).refine(
      (tools) => new Set(tools.map(({ name }) => name)).size === tools.length,
      'two tools have the same name',
    ),
  ),
  context: absent(anyList),
  resume: absent(list(answer, MAX_ENTRIES)),
})
