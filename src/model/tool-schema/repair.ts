import { isRecord } from '../../util/json.ts'
import { aliasOf } from './aliases.ts'
import { isPortablePattern } from './patterns.ts'
import { listOf, pointerSteps, resolve, schemaOf, type Schema } from './schema.ts'

const TYPES = new Set<unknown>([
  'object',
  'array',
  'string',
  'number',
  'integer',
  'boolean',
  'null',
])
const HOLDS_ONE = new Set([
  'items',
  'additionalProperties',
  'not',
  'if',
  'then',
  'else',
  'propertyNames',
  'contains',
])
const HOLDS_LIST = new Set(['oneOf', 'anyOf', 'allOf', 'prefixItems'])
const HOLDS_MAP = new Set(['properties', 'patternProperties', '$defs', 'definitions'])
const BOUNDS = Object.entries({ exclusiveMinimum: 'minimum', exclusiveMaximum: 'maximum' })

interface Context {
  root: Schema
  /** Collects the properties that were renamed. */
  aliases: Map<string, string>
}

/** A copy in the terms of JSON Schema 2020-12, without what providers would refuse. */
export function repair(given: unknown, context: Context): Schema {
  if (!isRecord(given)) return given === false ? { not: {} } : {}
  const schema: Schema = { ...given }
  if (Array.isArray(schema.items)) {
    schema.prefixItems = schema.items
    schema.items = schema.additionalItems ?? {}
    delete schema.additionalItems
  }
  for (const key of Object.keys(schema)) {
    const value = repairKeyword(key, schema[key], context)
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
  describePatterns(schema)
  renameProperties(schema, context)
  return schema
}

/** A pattern that a provider could not compile moves to the description, where the model reads it. */
function describePatterns(schema: Schema): void {
  if ('pattern' in schema && !isPortablePattern(schema.pattern)) {
    describe(schema, `Must match the regular expression ${schema.pattern}`)
    delete schema.pattern
  }
  if (!Object.keys(schemaOf(schema.patternProperties)).every(isPortablePattern)) {
    const { patternProperties, additionalProperties } = schema
    describe(schema, `Must match ${JSON.stringify({ patternProperties, additionalProperties })}`)
    delete schema.patternProperties
    delete schema.additionalProperties
  }
}

function renameProperties(schema: Schema, { aliases }: Context): void {
  const rename = (name: string) => {
    const alias = aliasOf(name)
    if (alias !== name) aliases.set(name, alias)
    return alias
  }
  if (schema.required) schema.required = (schema.required as string[]).map(rename)
  if (!schema.properties) return
  const properties = Object.entries(schema.properties as Record<string, Schema>)
  schema.properties = Object.fromEntries(
    properties.map(([name, property]) => {
      if (aliasOf(name) !== name) describe(property, `Stands for ${JSON.stringify(name)}.`)
      return [rename(name), property]
    }),
  )
}

function describe(schema: Schema, sentence: string): void {
  schema.description = schema.description ? `${schema.description}\n${sentence}` : sentence
}

/** `undefined` for a pointer that leads nowhere. One through a renamed property follows it. */
function repairPointer(pointer: string, root: Schema): string | undefined {
  if (resolve(pointer, root) === undefined) return undefined
  const keys = pointerSteps(pointer)
  const steps = pointer.slice(2).split('/')
  const renamed = keys.map((key, at) =>
    keys[at - 1] === 'properties' && aliasOf(key) !== key ? aliasOf(key) : steps[at],
  )
  return `#/${renamed.join('/')}`
}

function repairKeyword(key: string, value: unknown, context: Context): unknown {
  if (value === null) return key === 'const' || key === 'default' ? value : undefined
  if (key === 'type') return [value].flat().every((type) => TYPES.has(type)) ? value : undefined
  if (key === 'description' || key === 'pattern') return isText(value) ? value : undefined
  if (key === 'enum') return Array.isArray(value) ? value : undefined
  if (key === 'required')
    return Array.isArray(value) ? [...new Set(value.filter(isText))] : undefined
  if (key === '$ref') {
    if (typeof value !== 'string') return undefined
    return value.startsWith('#/') ? repairPointer(value, context.root) : value
  }
  if (HOLDS_ONE.has(key)) return typeof value === 'boolean' ? value : repair(value, context)
  if (HOLDS_LIST.has(key)) {
    return listOf(value).length > 0 ? listOf(value).map((part) => repair(part, context)) : undefined
  }
  if (!HOLDS_MAP.has(key)) return value
  if (!isRecord(value)) return undefined
  return Object.fromEntries(
    Object.entries(value).map(([name, part]) => [name, repair(part, context)]),
  )
}

function isText(value: unknown): boolean {
  return typeof value === 'string'
}
