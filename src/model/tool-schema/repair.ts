import { isRecord } from '../../util/json.ts'
import { listOf, resolve, schemaOf, type Schema } from './schema.ts'

const TYPES = new Set<unknown>([
  'object',
  'array',
  'string',
  'number',
  'integer',
  'boolean',
  'null',
])
const HOLDS_ONE = new Set(['items', 'additionalProperties', 'not', 'if', 'then', 'else'])
const HOLDS_LIST = new Set(['oneOf', 'anyOf', 'allOf', 'prefixItems'])
const HOLDS_MAP = new Set(['properties', 'patternProperties', '$defs', 'definitions'])
const BOUNDS = Object.entries({ exclusiveMinimum: 'minimum', exclusiveMaximum: 'maximum' })

/** A copy in the terms of JSON Schema 2020-12, without the keywords that mean nothing as written. */
export function repair(given: unknown, root: Schema): Schema {
  if (!isRecord(given)) return given === false ? { not: {} } : {}
  const schema: Schema = { ...given }
  if (Array.isArray(schema.items)) {
    schema.prefixItems = schema.items
    schema.items = schema.additionalItems ?? {}
    delete schema.additionalItems
  }
  for (const key of Object.keys(schema)) {
    const value = repairKeyword(key, schema[key], root)
    if (value === undefined) delete schema[key]
    else if (value !== schema[key]) schema[key] = value
  }
  if (schema.type === 'array' || listOf(schema.type).includes('array')) schema.items ??= {}

  // Older drafts say these with a flag.
  for (const [flag, bound] of BOUNDS) {
    if (typeof schema[flag] !== 'boolean') continue
    if (schema[flag] && bound in schema) schema[flag] = schema[bound]
    else delete schema[flag]
  }
  const properties = schemaOf(given.properties)
  const flagged = Object.keys(properties).filter(
    (name) => schemaOf(properties[name]).required === true,
  )
  if (flagged.length > 0) schema.required = [...new Set([...listOf(schema.required), ...flagged])]
  return schema
}

function repairKeyword(key: string, value: unknown, root: Schema): unknown {
  if (value === null) return key === 'const' || key === 'default' ? value : undefined
  if (key === 'type') return [value].flat().every((type) => TYPES.has(type)) ? value : undefined
  if (key === 'description') return isText(value) ? value : undefined
  if (key === 'enum') return Array.isArray(value) ? value : undefined
  if (key === 'required')
    return Array.isArray(value) ? [...new Set(value.filter(isText))] : undefined
  if (key === '$ref') {
    if (typeof value !== 'string') return undefined
    return value.startsWith('#/') && resolve(value, root) === undefined ? undefined : value
  }
  if (HOLDS_ONE.has(key)) return typeof value === 'boolean' ? value : repair(value, root)
  if (HOLDS_LIST.has(key)) {
    return listOf(value).length > 0 ? listOf(value).map((part) => repair(part, root)) : undefined
  }
  if (!HOLDS_MAP.has(key)) return value
  if (!isRecord(value)) return undefined
  return Object.fromEntries(Object.entries(value).map(([name, part]) => [name, repair(part, root)]))
}

function isText(value: unknown): boolean {
  return typeof value === 'string'
}
