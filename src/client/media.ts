import type { ContentPart } from '@ag-ui/core'
import type { SendRequest } from './http.ts'

/** A stored thread's own media. A request for it carries the token, so no other path may pass. */
const MEDIA_PATH = /^\/threads\/(?!(\.|%2e){1,2}\/)[^/\\?#]+\/media\/[\w-]+$/i
/** As many bytes as can safely be the arguments of one call. */
const CHUNK_BYTES = 0x8000

/** The path of a part that refers to stored media. */
export function mediaPathOf(part: ContentPart): string | undefined {
  const isReference = part.type !== 'text' && part.source.type === 'url'
  return isReference && MEDIA_PATH.test(part.source.value) ? part.source.value : undefined
}

/** The `data:` URL of a part that holds its own bytes. */
export function inlineUrlOf(part: ContentPart): string | undefined {
  if (part.type === 'text' || part.source.type !== 'data') return undefined
  return `data:${part.source.mimeType};base64,${part.source.value}`
}

/** A `data:` URL, and not a `blob:` one, which a page's Content-Security-Policy would have to allow. */
export async function loadMedia(part: ContentPart, request: SendRequest) {
  const path = mediaPathOf(part)
  if (!path || part.type === 'text') return inlineUrlOf(part)
  const bytes = new Uint8Array(await (await request(path)).arrayBuffer())
  return `data:${part.source.mimeType ?? ''};base64,${toBase64(bytes)}`
}

/** Bytes as base64. */
export function toBase64(bytes: Uint8Array): string {
  let binary = ''
  for (let start = 0; start < bytes.length; start += CHUNK_BYTES)
    binary += String.fromCharCode(...bytes.subarray(start, start + CHUNK_BYTES))
  return btoa(binary)
}
