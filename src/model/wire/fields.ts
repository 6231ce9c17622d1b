import { isRecord } from '../../util/json.ts'
import { malformed } from '../errors.ts'

// Readers for the fields of a streamed event. No provider can be trusted to keep to its types.

export type Fields = Record<string, unknown>

const NO_FIELDS: Fields = {}
const NO_ITEMS: Fields[] = []

export function fieldsOf(value: unknown): Fields {
  if (isRecord(value)) return value
  if (value == null) return NO_FIELDS
  throw malformed()
}

/** For fields that an answer can do without, such as its usage. */
export function optionalFieldsOf(value: unknown): Fields {
  return isRecord(value) ? value : NO_FIELDS
}

export function itemsOf(value: unknown): Fields[] {
  if (value == null) return NO_ITEMS
  if (Array.isArray(value) && value.every(isRecord)) return value
  throw malformed()
}

/** A token of digits may come as a number. */
export function textOf(value: unknown): string {
  if (typeof value === 'string') return value
  if (value == null || typeof value === 'number') return String(value ?? '')
  throw malformed()
}

/** A call's arguments are JSON text, but some servers send the object. */
export function argumentsOf(value: unknown): string {
  return typeof value === 'string' ? value : value == null ? '' : JSON.stringify(value)
}
