import { hasUnsafeNumber } from './numbers.ts'
import { checkName, METADATA_LIMITS, METADATA_PREFIX, MetadataError } from './rules.ts'
import type { JsonValue, Metadata, MetadataFault, MetadataFaultCode } from './rules.ts'

const { fields: MAX_FIELDS, valueBytes: MAX_VALUE, totalBytes: MAX_TOTAL } = METADATA_LIMITS

/**
 * Reads the `mcp__` entries of an AG-UI `context` and ignores all others.
 * @throws {MetadataError} with every broken rule.
 */
export function decodeMetadata(context: readonly unknown[]): Metadata {
  const fields = context.filter(isField)
  const faults: MetadataFault[] = []
  if (fields.length > MAX_FIELDS) {
    const message = `A run takes at most ${MAX_FIELDS} metadata fields; this one has ${fields.length}.`
    faults.push({ code: 'too_many_fields', message })
  }

  const metadata: Metadata = {}
  const seen = new Set<string>()
  // Bounds the work, and the reply, for a request that is refused anyway.
  for (const field of fields.slice(0, MAX_FIELDS * 4)) {
    const name = field.description.slice(METADATA_PREFIX.length)
    const nameFault = checkName(name)
    const report = (code: MetadataFaultCode, problem: string): undefined => {
      const subject = nameFault ? 'A metadata field' : `Metadata field "${name}"`
      faults.push({ code, name: nameFault?.name ?? name, message: `${subject} ${problem}.` })
    }
    if (nameFault) faults.push(nameFault)
    if (seen.has(name)) report('duplicate_name', 'is sent twice')
    seen.add(name)
    const value = parseValue(field.value, report)
    if (value !== undefined && !nameFault) metadata[name] = value
  }

  if (exceeds(JSON.stringify(metadata), MAX_TOTAL)) {
    const message = `The metadata fields together exceed ${MAX_TOTAL} bytes of JSON.`
    faults.push({ code: 'metadata_too_large', message })
  }
  const [first, ...others] = faults
  if (first) throw new MetadataError(first, ...others)
  return metadata
}

function isField(entry: unknown): entry is { description: string; value?: unknown } {
  const description = (entry as { description?: unknown } | null)?.description
  return typeof description === 'string' && description.startsWith(METADATA_PREFIX)
}

function parseValue(
  text: unknown,
  report: (code: MetadataFaultCode, problem: string) => undefined,
): JsonValue | undefined {
  if (typeof text !== 'string') return report('missing_value', 'needs a value of JSON text')
  if (exceeds(text, MAX_VALUE)) return report('value_too_large', `exceeds ${MAX_VALUE} bytes`)
  let value: JsonValue
  try {
    value = JSON.parse(text)
  } catch {
    return report('invalid_json', 'is not JSON text; pass every value through JSON.stringify')
  }
  if (!hasUnsafeNumber(text)) return value
  return report('unsafe_number', 'holds a number that would change in transit; send a string')
}

function exceeds(text: string, maxBytes: number): boolean {
  // A UTF-16 unit takes one to three bytes, so most texts need no encoding.
  if (text.length * 3 <= maxBytes) return false
  return text.length > maxBytes || new TextEncoder().encode(text).length > maxBytes
}
