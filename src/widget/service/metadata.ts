import { toValue, unref } from 'vue'
import { encodeMetadata, METADATA_PREFIX, type ContextEntry } from '../../metadata/index.ts'
import type { ChatOptions } from './types.ts'

// The application's bundler replaces `process.env.NODE_ENV`, as it does for Vue.
declare const process: { env: { NODE_ENV?: string } }

const warnedKeys = new Set<string>()

export function readMetadata(source: ChatOptions['metadata']): ContextEntry[] {
  const entries = Object.entries(toValue(source) ?? {})
  if (process.env.NODE_ENV !== 'production') {
    for (const [key] of entries) {
      if (key.startsWith(METADATA_PREFIX) || warnedKeys.has(key)) continue
      warnedKeys.add(key)
      console.warn(`[backchannel] Metadata "${key}" is not sent: only mcp__ keys are.`)
    }
  }
  // A ref among the values would otherwise be sent as its inner workings.
  return encodeMetadata(Object.fromEntries(entries.map(([key, value]) => [key, unref(value)])))
}
