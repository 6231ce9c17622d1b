import * as z from 'zod'
import type { ToolCallInfo, ToolResult } from '../config/hooks.ts'
import { unlessAborted } from '../util/async.ts'
import { CallError } from '../util/errors.ts'
import { toPlainJson } from '../util/exact-json.ts'
import type { CallOutcome, ToolContent } from './source.ts'

/** Gives another result in place of a tool's, or `undefined` to keep it. */
export type ResultFilter = (call: ToolCallInfo, result: ToolResult) => Promise<ToolResult | void>

const source = z.discriminatedUnion('type', [
  z.object({ type: z.literal('data'), value: z.string(), mimeType: z.string() }),
  z.object({ type: z.literal('url'), value: z.string() }),
])
const part = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({ type: z.literal(['image', 'audio', 'video', 'document']), source }),
])
const resultSchema = z.object({
  content: z.union([z.string(), z.array(part)]),
  structured: z.unknown().transform(toPlainJson).optional(),
  userContent: z.array(part).optional(),
})

/** Passes all that a tool said through the filter: its result, or the message of its error. */
export async function filterOutcome(
  calling: Promise<CallOutcome>,
  call: ToolCallInfo,
  filter: ResultFilter,
  signal: AbortSignal,
): Promise<CallOutcome> {
  async function apply(result: ToolResult): Promise<ToolResult> {
    try {
      return resultSchema.parse((await unlessAborted(filter(call, result), signal)) ?? result)
    } catch (cause) {
      const message = 'The call ran, but its result is withheld. Do not repeat it for that.'
      throw new CallError('result_withheld', message, { cause })
    }
  }

  const outcome = await calling.catch(async (error: unknown) => {
    if (!(error instanceof CallError && error.code === 'tool_error')) throw error
    const { content, ...data } = await apply({ content: error.message, ...error.data })
    error.message = textOf(content)
    error.data = data
    throw error
  })
  if (outcome.type !== 'result') return outcome
  const { content, structured, userContent } = outcome
  const result = await apply({ content, structured, userContent })
  // A link or a title that the filter took out must not stay as a source.
  const text = `${textOf(result.content)}\n${textOf(result.userContent ?? [])}`
  const sources = outcome.sources
    ?.filter(({ url }) => text.includes(url))
    .map(({ url, title }) => (title && text.includes(title) ? { url, title } : { url }))
  return { type: 'result', ...result, sources }
}

function textOf(content: ToolContent): string {
  if (typeof content === 'string') return content
  return content.flatMap((item) => (item.type === 'text' ? item.text : [])).join('\n')
}
