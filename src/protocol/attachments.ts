import type { ContentPart, UserMessage } from '@ag-ui/core'

export type MediaPart = Exclude<ContentPart, { type: 'text' }>

const TEXT_TYPE = /^(text\/|application\/([\w.-]+\+)?(json|xml|(x-)?yaml|x-ndjson|toml|sql)\b)/i

/** A message's content as parts, even if it is only text. */
export function partsOf({ content }: Pick<UserMessage, 'content'>): ContentPart[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content
}

/** How the model can be given a part. It looks only at types, so a stored file is not loaded. */
export function attachmentKind({ type, source }: MediaPart): 'image' | 'pdf' | 'text' | undefined {
  if (type === 'image') return source.type === 'file' ? undefined : 'image'
  if (type !== 'document' || source.type !== 'data') return undefined
  if (/^application\/pdf\b/i.test(source.mimeType)) return 'pdf'
  return TEXT_TYPE.test(source.mimeType) ? 'text' : undefined
}

/** The name that a file was attached under. */
export function filenameOf({ metadata }: ContentPart): string | undefined {
  const name: unknown = (metadata as { filename?: unknown } | undefined)?.filename
  return typeof name === 'string' ? name : undefined
}
