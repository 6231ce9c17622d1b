/** What a metadata field may hold. */
export type JsonValue =
  | string
  | number
  | boolean
  | null
  | JsonValue[]
  | { [key: string]: JsonValue }

/** A run's fields by name, without the `mcp__` prefix. */
export type Metadata = Record<string, JsonValue>

/** Marks a `context` entry as metadata. It is taken off before the field goes into `_meta`. */
export const METADATA_PREFIX = 'mcp__'

/** The most that one run may send. Sizes are of UTF-8 JSON. */
export const METADATA_LIMITS = { fields: 16, valueBytes: 4096, totalBytes: 16_384 } as const

/** Which rule a field broke. */
export type MetadataFaultCode =
  | 'too_many_fields'
  | 'invalid_name'
  | 'reserved_name'
  | 'duplicate_name'
  | 'missing_value'
  | 'invalid_json'
  | 'unsafe_number'
  | 'value_too_large'
  | 'metadata_too_large'
  /** Only from `encodeMetadata`: the value has no JSON form. */
  | 'not_serializable'

/** One broken rule. Its message never quotes a value. */
export interface MetadataFault {
  code: MetadataFaultCode
  /** The field, if the fault lies in one. */
  name?: string
  message: string
}

/** Thrown for metadata that breaks a rule. */
export class MetadataError extends Error {
  override readonly name = 'MetadataError'
  /** The code of the first fault. */
  readonly code: MetadataFaultCode
  /** Every rule that was broken. */
  readonly faults: MetadataFault[]

  constructor(first: MetadataFault, ...others: MetadataFault[]) {
    const faults = [first, ...others]
    super(faults.map((fault) => fault.message).join(' '))
    this.code = first.code
    this.faults = faults
  }
}

const NAME = /^[A-Za-z0-9](?:[\w.-]{0,62}[A-Za-z0-9])?$/

export function checkName(name: string): MetadataFault | undefined {
  if (name === 'progressToken') {
    return { code: 'reserved_name', name, message: 'MCP reserves the name "progressToken".' }
  }
  if (NAME.test(name)) return undefined
  return {
    code: 'invalid_name',
    name: name.slice(0, 128),
    message:
      'A metadata name has 1 to 64 characters from A-Z a-z 0-9 _ - . and a letter or digit at each end.',
  }
}
