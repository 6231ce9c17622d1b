import * as z from 'zod'
import { isRecord } from '../util/json.ts'
import { TOOL_NAME } from '../util/text.ts'

// The fields of AG-UI's RunAgentInput that the service reads; all others are dropped here.
// The schemas of @ag-ui/core would keep unknown fields, and bring all of zod's locales.

export const idSchema = z.string().min(1).max(256)

/** Some clients write an absent field as `null`. */
function absent<T>(schema: z.ZodType<T>) {
  return schema.nullish().transform((value) => value ?? undefined)
}

const textPart = z.object({ type: z.literal('text'), text: z.string() })
const source = z.discriminatedUnion('type', [
  z.object({ type: z.literal('data'), value: z.string(), mimeType: z.string() }),
  z.object({ type: z.literal('url'), value: z.string() }),
])

function content<const Media extends string>(media: Media[]) {
  const part = z.discriminatedUnion('type', [
    textPart,
    z.object({ type: z.literal(media), source }),
  ])
  return z.union(
    [z.string(), z.array(part)],
    `expected text, or a list of parts of type text, ${media.join(', ')} (with a data or url source)`,
  )
}

const id = z.string().max(256)
const encryptedValue = absent(z.string())

const toolCall = z.object({
  id: z.string(),
  type: z.literal('function'),
  function: z.object({ name: z.string(), arguments: z.string() }),
  encryptedValue,
})

const message = z.discriminatedUnion('role', [
  z.object({ id, role: z.literal('user'), content: content(['image']) }),
  z.object({
    id,
    role: z.literal('assistant'),
    content: absent(z.string()),
    toolCalls: absent(z.array(toolCall)),
  }),
  z.object({
    id,
    role: z.literal('tool'),
    toolCallId: z.string(),
    content: content(['image', 'audio', 'video', 'document']),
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

export const inputSchema = z.object({
  threadId: idSchema,
  runId: idSchema,
  messages: z.array(message),
  tools: absent(
    z
      .array(pageTool)
      .refine(
        (tools) => new Set(tools.map(({ name }) => name)).size === tools.length,
        'two tools have the same name',
      ),
  ),
  context: absent(z.array(z.unknown())),
  resume: absent(
    z.array(
      z.object({
        interruptId: id,
        status: z.enum(['resolved', 'cancelled']),
        payload: z.unknown().optional(),
      }),
    ),
  ),
})
