import type { ContentPart } from '@ag-ui/core'
import type { CallToolResult, ContentBlock, ReadResourceResult } from '@modelcontextprotocol/client'
import { CallError } from '../util/errors.ts'
import { canonicalJson, parseJson } from '../util/json.ts'

/** Plain text, or parts if there is media among it. Built field by field, so no `_meta` gets in. */
export type ToolContent = string | ContentPart[]

export function toolContent({ content, structuredContent, isError }: CallToolResult): ToolContent {
  const parts = content.map(blockPart)
  if (structuredContent !== undefined && !repeats(content, structuredContent)) {
    parts.push(textPart(JSON.stringify(structuredContent)))
  }
  if (isError)
    throw new CallError('tool_error', textOf(parts) || 'The tool failed and gave no reason.')
  return join(parts)
}

export function resourceContent({ contents }: ReadResourceResult): ToolContent {
  return join(contents.map(resourcePart))
}

function blockPart(block: ContentBlock): ContentPart {
  switch (block.type) {
    case 'text':
      return textPart(block.text)
    case 'image':
    case 'audio':
      return mediaPart(block.type, block.data, block.mimeType)
    case 'resource':
      return resourcePart(block.resource)
    case 'resource_link':
      return textPart(
        `Resource "${block.name}" at ${block.uri} ${block.description ?? ''}`.trimEnd(),
      )
  }
}

function resourcePart(resource: ReadResourceResult['contents'][number]): ContentPart {
  if ('text' in resource) return textPart(resource.text)
  const { blob, mimeType = 'application/octet-stream' } = resource
  return mediaPart(mimeType.startsWith('image/') ? 'image' : 'document', blob, mimeType)
}

/** Whether a text block already says what the structured content does. */
function repeats(blocks: ContentBlock[], structured: unknown): boolean {
  const json = JSON.stringify(structured)
  return blocks.some((block) => {
    if (block.type !== 'text') return false
    if (block.text === json || block.text === structured) return true
    const parsed = parseJson(block.text)
    return parsed !== undefined && canonicalJson(parsed) === canonicalJson(structured)
  })
}

function textPart(text: string): ContentPart {
  return { type: 'text', text }
}

function mediaPart(
  type: 'image' | 'audio' | 'document',
  value: string,
  mimeType: string,
): ContentPart {
  return { type, source: { type: 'data', value, mimeType } }
}

function textOf(parts: ContentPart[]): string {
  return parts.flatMap((part) => (part.type === 'text' ? part.text : [])).join('\n')
}

function join(parts: ContentPart[]): ToolContent {
  return parts.every((part) => part.type === 'text') ? textOf(parts) : parts
}
