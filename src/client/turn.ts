import { encodeMetadata, METADATA_PREFIX, type ContextEntry } from '../metadata/index.ts'
import { toChatError, type ChatError } from './errors.ts'
import type { ChatOptions } from './types.ts'

/** What the page said of itself when a turn began. Every run of the turn uses it. It is never stored. */
export interface Turn {
  /** The metadata, and the page's context for the model. */
  context: ContextEntry[]
  /** What the metadata is about, for the turn's approvals. */
  scopeLabel?: string
}

/** Wider than the real prefix, as the service's own check is. */
const LOOKS_LIKE_METADATA = /^\s*mcp_/i

const warnings = new Set<string>()

/** Reads the options as they are now. Returns an error if they cannot be sent. */
export function readTurn({ metadata, context, scopeLabel }: ChatOptions): Turn | ChatError {
  try {
    const entries = [...readMetadata(valueOf(metadata)), ...readContext(valueOf(context))]
    return { context: entries, scopeLabel: scopeLabel || undefined }
  } catch (thrown) {
    return toChatError(thrown)
  }
}

const valueOf = (source: unknown): object =>
  (typeof source === 'function' ? source() : source) ?? {}

function readMetadata(metadata: object): ContextEntry[] {
  const entries = Object.entries(metadata)
  const sent = entries.filter(([key]) => key.startsWith(METADATA_PREFIX))
  checkPlain('Metadata', metadata, sent)
  for (const [key] of entries)
    if (!key.startsWith(METADATA_PREFIX))
      warnOnce(`Metadata "${key}" is not sent: only mcp__ keys are.`)
  return encodeMetadata(Object.fromEntries(sent))
}

function readContext(context: object): ContextEntry[] {
  const entries = Array.isArray(context)
    ? context.map(({ description, value }): [string, unknown] => [description, value])
    : Object.entries(context)
  checkPlain('Context', context, entries)
  return entries.flatMap(([description, value]) => {
    if (value == null) return []
    if (!LOOKS_LIKE_METADATA.test(description))
      return { description, value: typeof value === 'string' ? value : JSON.stringify(value) }
    warnOnce(`Context "${description}" is not sent: mcp__ keys go in metadata.`)
    return []
  })
}

/** A Map or a promise has no keys of its own, so it would pass for an empty object. */
function checkPlain(name: string, source: object, entries: [string, unknown][]) {
  const isPromise = (value: unknown) => typeof Object(value).then === 'function'
  if (source instanceof Map || isPromise(source) || entries.some(([, value]) => isPromise(value)))
    throw new Error(`${name} must be a plain object, with no promise: await its values first.`)
}

function warnOnce(warning: string) {
  if (!warnings.has(warning)) console.warn(`[backchannel] ${warning}`)
  warnings.add(warning)
}
