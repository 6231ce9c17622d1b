import { encodeMetadata, METADATA_PREFIX, type ContextEntry } from '../metadata/index.ts'
import { toChatError, type ChatError } from './errors.ts'
import type { ChatOptions } from './types.ts'

// The application's bundler replaces `process.env.NODE_ENV`.
declare const process: { env: { NODE_ENV?: string } }

/** The metadata of a request, or the reason that it cannot be sent. */
export type Context = ContextEntry[] | ChatError

const warnedKeys = new Set<string>()

/** Reads the `metadata` option as it is now. */
export function readMetadata(source: ChatOptions['metadata']): Context {
  try {
    return encode((typeof source === 'function' ? source() : source) ?? {})
  } catch (thrown) {
    return toChatError(thrown)
  }
}

function encode(metadata: object): ContextEntry[] {
  const entries = Object.entries(metadata)
  const sent = entries.filter(([key]) => key.startsWith(METADATA_PREFIX)).map(([, value]) => value)
  // A Map or a promise has no keys of its own, so it would pass for an empty object.
  if (metadata instanceof Map || [metadata, ...sent].some((value) => value?.then?.call))
    throw new Error('Metadata must be a plain object, with no promise: await its values first.')
  if (process.env.NODE_ENV !== 'production') {
    for (const [key] of entries) {
      if (key.startsWith(METADATA_PREFIX) || warnedKeys.has(key)) continue
      warnedKeys.add(key)
      console.warn(`[backchannel] Metadata "${key}" is not sent: only mcp__ keys are.`)
    }
  }
  return encodeMetadata(Object.fromEntries(entries))
}
