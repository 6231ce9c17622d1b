import type { ContentPart } from '@ag-ui/core'

type Content = string | ContentPart[] | undefined

export function textOf(content: Content = ''): string {
  if (typeof content === 'string') return content
  return content.flatMap((part) => (part.type === 'text' ? [part.text] : [])).join('\n')
}

/** The images, audio and files that came with the content. Those at an address are never fetched. */
export function mediaOf(content: Content) {
  if (!Array.isArray(content)) return []
  return content.flatMap((part) => {
    if (part.type === 'text' || part.source.type !== 'data') return []
    return [{ type: part.type, src: `data:${part.source.mimeType};base64,${part.source.value}` }]
  })
}

export function formatJson(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value, null, 2)
}

/** `get_assessment` becomes "Get assessment". */
export function humanize(name: string): string {
  return name.replace(/[_.-]+/g, ' ').replace(/^./, (first) => first.toUpperCase())
}
