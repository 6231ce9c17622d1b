import { decodeMetadata } from './decode.ts'
import { METADATA_PREFIX, MetadataError } from './rules.ts'

/** An entry of AG-UI's `context`: a field's name with its prefix, and its value as JSON. */
export interface ContextEntry {
  description: string
  value: string
}

/**
 * Turns the `mcp__` keys of an object into AG-UI `context` entries, and leaves out other keys.
 * @throws {MetadataError} for a value with no JSON form, or one that the service would refuse.
 * @example
 * await agent.runAgent({ context: encodeMetadata({ mcp__ticketId: 42 }) })
 */
export function encodeMetadata(values: Readonly<Record<string, unknown>>): ContextEntry[] {
  const context = Object.keys(values)
    .filter((key) => key.startsWith(METADATA_PREFIX))
    .map((key) => ({ description: key, value: serialize(key, values[key]) }))
  decodeMetadata(context)
  return context
}

function serialize(key: string, value: unknown): string {
  let problem = 'is undefined, a function or a symbol'
  try {
    const text: string | undefined = JSON.stringify(value, refuseLossy)
    if (text !== undefined) return text
  } catch {
    // The engine's own message could quote the value.
    problem = 'holds a BigInt, a cycle, NaN, an infinity, a Map or a Set'
  }
  throw new MetadataError({
    code: 'not_serializable',
    name: key.slice(METADATA_PREFIX.length),
    message: `Metadata "${key}" has no JSON form: it ${problem}.`,
  })
}

/** Stops at what `JSON.stringify` would quietly turn into `null` or `{}`. */
function refuseLossy(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const isNumber = typeof value === 'number' || value instanceof Number
  const lossy = isNumber
    ? !Number.isFinite(Number(value))
    : value instanceof Map || value instanceof Set
  // A page may have given BigInt a toJSON, which runs before this function.
  if (lossy || typeof this[key] === 'bigint') throw new TypeError('No JSON form')
  return value
}
