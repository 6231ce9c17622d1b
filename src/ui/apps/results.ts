// Puts what the service kept of a result back in MCP's terms, for a view.
import type { ContentPart } from '@ag-ui/core'
import type { CallToolResult, ContentBlock, ReadResourceResult } from '@modelcontextprotocol/client'
import { textOf } from '../../client/draft.ts'
import type { ChatClient } from '../../client/types.ts'
import { USER_ONLY_NOTE, type AppResult } from '../../protocol/apps.ts'
import { partsOf } from '../../protocol/attachments.ts'

type LoadMedia = ChatClient['loadMedia']

/** The result of `tools/call`. */
export async function toCallResult(
  { content, metadata }: AppResult,
  loadMedia: LoadMedia,
): Promise<CallToolResult> {
  const { error, structured, userContent = [] } = metadata ?? {}
  const parts = [...(content === USER_ONLY_NOTE ? [] : partsOf({ content })), ...userContent]
  const blocks = parts.map(async (part): Promise<ContentBlock> => {
    if (part.type === 'text') return part
    const { data, mimeType } = await readMedia(part, loadMedia)
    if (part.type === 'image' || part.type === 'audio') return { type: part.type, data, mimeType }
    return { type: 'resource', resource: { uri: 'about:blank', blob: data, mimeType } }
  })
  return {
    content: await Promise.all(blocks),
    ...(structured !== undefined && { structuredContent: structured as Record<string, unknown> }),
    ...(error && { isError: true }),
  }
}

/** The result of `resources/read`. Throws if it failed. */
export async function toReadResult(
  uri: string,
  { content, metadata }: AppResult,
  loadMedia: LoadMedia,
): Promise<ReadResourceResult> {
  if (metadata?.error) throw new Error(textOf(content))
  const contents = partsOf({ content }).map(async (part, index) => {
    const described: { uri?: string; mimeType?: string } | undefined = Object(metadata?.structured)[
      index
    ]
    const fields = { uri: described?.uri ?? uri, mimeType: described?.mimeType }
    if (part.type === 'text') return { ...fields, text: part.text }
    const { data, mimeType } = await readMedia(part, loadMedia)
    return { ...fields, mimeType, blob: data }
  })
  return { contents: await Promise.all(contents) }
}

async function readMedia(part: Exclude<ContentPart, { type: 'text' }>, loadMedia: LoadMedia) {
  const url = (await loadMedia(part)) ?? ''
  return { mimeType: part.source.mimeType ?? '', data: url.slice(url.lastIndexOf(',') + 1) }
}
