import { toValue, unref } from 'vue'
import { encodeMetadata, METADATA_PREFIX, type ContextEntry } from '../metadata/index.ts'
import { ChatError } from './errors.ts'
import type { ChatOptions } from './types.ts'

// The application's bundler replaces `process.env.NODE_ENV`, as it does for Vue.
declare const process: { env: { NODE_ENV?: string } }

const warnedKeys = new Set<string>()

export function readMetadata(source: ChatOptions['metadata']): ContextEntry[] {
  const metadata = toValue(source) ?? {}
  // A ref among the values would otherwise be sent as its inner workings.
  const entries = Object.entries(metadata).map(([key, value]) => [key, unref(value)] as const)
  const sent = entries.filter(([key]) => key.startsWith(METADATA_PREFIX)).map(([, value]) => value)
  // These have no keys of their own, so they would pass for empty objects.
  if (metadata instanceof Map || [metadata, ...sent].some((value) => value?.then?.call)) {
    const advice = 'Metadata must be a plain object, with no promise: await its values first.'
    throw new ChatError('page_error', advice)
  }
  if (process.env.NODE_ENV !== 'production') {
    for (const [key] of entries) {
      if (key.startsWith(METADATA_PREFIX) || warnedKeys.has(key)) continue
      warnedKeys.add(key)
      console.warn(`[backchannel] Metadata "${key}" is not sent: only mcp__ keys are.`)
    }
  }
  return encodeMetadata(Object.fromEntries(entries))
}
