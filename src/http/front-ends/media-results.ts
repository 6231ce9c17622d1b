import type { ContentPart, ToolMessage } from '@ag-ui/core'
import * as z from 'zod'
import { parseJson } from '../../util/json.ts'

/** Strict, so that a tool's own JSON is not taken for a part and robbed of its other fields. */
const partSchema = z.union([
  z.strictObject({ type: z.literal('text'), text: z.string() }),
  // TanStack's form of a text part.
  z
    .strictObject({ type: z.literal('text'), content: z.string() })
    .transform(({ type, content }) => ({ type, text: content })),
  z.strictObject({
    type: z.literal(['image', 'audio', 'video', 'document']),
    source: z.union([
      z.object({ type: z.literal('data'), value: z.string(), mimeType: z.string() }),
      z.object({ type: z.literal(['url', 'file']), value: z.string() }),
    ]),
    metadata: z.unknown().optional(),
  }),
])

/**
 * TanStack's client sends a result's parts as one JSON string. This makes them parts again if
 * they hold inline media, whose base64 the model would otherwise read as text.
 */
export function restoreMedia(message: ToolMessage): ToolMessage {
  const { content } = message
  const mayHoldMedia =
    typeof content === 'string' && content.startsWith('[{') && content.includes('"type":"data"')
  const values = mayHoldMedia && parseJson(content)
  if (!Array.isArray(values)) return message

  const parts: ContentPart[] = []
  for (const value of values) {
    const part = partSchema.safeParse(value).data
    if (!part) return message
    parts.push(part.type === 'text' ? part : { type: part.type, source: part.source })
  }
  return { ...message, content: parts }
}
