import type { ContentPart } from '@ag-ui/core'
import * as z from 'zod'
import { USER_ONLY_NOTE } from '../../protocol/apps.ts'
import { MAX_SOURCES, toSource } from '../../protocol/sources.ts'
import { CallError } from '../../util/errors.ts'
import { canonicalJson, isRecord } from '../../util/json.ts'
import { parseExactJson, toPlainJson } from '../../util/exact-json.ts'
import type { CallResult, Invocation, ToolContent } from '../source.ts'

// Content is built field by field, so a server's `_meta` cannot get into it.

const UNREADABLE = textPart('[A part of the result is of a kind that cannot be shown.]')

const resourceSchema = z.union([
  z.object({ text: z.string() }).transform(({ text }) => textPart(text)),
  z
    .object({ blob: z.string(), mimeType: z.string().catch('application/octet-stream') })
    .transform(({ blob, mimeType }) => mediaPart(blob, mimeType)),
])

const blockSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({ type: z.literal(['image', 'audio']), data: z.string(), mimeType: z.string() }),
  z.object({ type: z.literal('resource'), resource: resourceSchema }),
  z.object({
    type: z.literal('resource_link'),
    uri: z.string(),
    name: z.string().catch(''),
    title: z.string().catch(''),
    description: z.string().catch(''),
  }),
])

/** Reads a `tools/call` result. Throws a `CallError` if the tool says that it failed. */
export function readToolResult(
  { content, structuredContent, isError }: Record<string, unknown>,
  { onRead, isForView }: Pick<Invocation, 'onRead' | 'isForView'>,
): CallResult {
  const given: unknown[] = [content ?? []].flat()
  const blocks = given.map((block) => blockSchema.safeParse(block).data)
  const parts: ContentPart[] = []
  const userParts: ContentPart[] = []
  for (const [index, block] of blocks.entries())
    (isForModel(given[index]) ? parts : userParts).push(blockPart(block))

  // Some servers send `null` beside their content, to mean that there is nothing structured.
  const structured = blocks.length > 0 ? (structuredContent ?? undefined) : structuredContent
  // If a block for the user says the same, a copy would give the model what it must not get.
  if (structured !== undefined && !isForView && !repeats([...parts, ...userParts], structured)) {
    const copy = JSON.stringify(structured)
    onRead(copy.length)
    parts.push(textPart(copy))
  }
  if (parts.length === 0 && (userParts.length > 0 || structured !== undefined))
    parts.push(textPart(USER_ONLY_NOTE))

  const data = {
    structured: toPlainJson(structured),
    userContent: userParts.length > 0 ? userParts : undefined,
  }
  if (isError) {
    const message = textOf(parts) || 'The tool failed and gave no reason.'
    throw new CallError('tool_error', message, { data })
  }
  const sources = blocks.flatMap((block) =>
    block?.type === 'resource_link'
      ? (toSource({ url: block.uri, title: block.title || block.name }) ?? [])
      : [],
  )
  return { type: 'result', content: join(parts), ...data, sources: sources.slice(0, MAX_SOURCES) }
}

/** The content of a `resources/read` result. */
export function resourceContent(contents: unknown[], keepApart: boolean): ToolContent {
  const parts = contents.map((resource) => resourceSchema.safeParse(resource).data ?? UNREADABLE)
  return keepApart ? parts : join(parts)
}

/** A block with no `audience` is for everyone. */
function isForModel(block: unknown): boolean {
  const audience = isRecord(block) && isRecord(block.annotations) && block.annotations.audience
  return !audience || [audience].flat().includes('assistant')
}

function blockPart(block: z.output<typeof blockSchema> | undefined): ContentPart {
  switch (block?.type) {
    case 'text':
      return textPart(block.text)
    case 'image':
    case 'audio':
      return mediaPart(block.data, block.mimeType)
    case 'resource':
      return block.resource
    case 'resource_link':
      return textPart(`Resource "${block.name}" at ${block.uri} ${block.description}`.trimEnd())
    default:
      return UNREADABLE
  }
}

/** Whether a text already says what the structured content does. */
function repeats(parts: ContentPart[], structured: unknown): boolean {
  const said = new Set(textsOf(parts).flatMap((text) => [JSON.stringify(text), canonical(text)]))
  const isSaid = (value: unknown) => said.has(canonicalJson(value))
  if (isSaid(structured)) return true
  // The Python SDK wraps a value that is not an object as `{ result }`, and spreads a list.
  if (!isRecord(structured) || Object.keys(structured).join() !== 'result') return false
  const { result } = structured
  return isSaid(result) || (Array.isArray(result) && result.length > 0 && result.every(isSaid))
}

/** Empty for a text that is not JSON, or is not safe to parse. */
function canonical(text: string): string {
  const value = parseExactJson(text)
  return value === undefined ? '' : canonicalJson(value)
}

function textPart(text: string): ContentPart {
  return { type: 'text', text }
}

function mediaPart(value: string, mimeType: string): ContentPart {
  const type = (['image', 'audio'] as const).find((kind) => mimeType.startsWith(`${kind}/`))
  return { type: type ?? 'document', source: { type: 'data', value, mimeType } }
}

function textsOf(parts: ContentPart[]): string[] {
  return parts.flatMap((part) => (part.type === 'text' ? part.text : []))
}

function textOf(parts: ContentPart[]): string {
  return textsOf(parts).join('\n')
}

function join(parts: ContentPart[]): ToolContent {
  return parts.every((part) => part.type === 'text') ? textOf(parts) : parts
}
