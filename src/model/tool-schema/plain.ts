import type { ToolDefinition } from '../model.ts'
import { listOf, schemaOf, type Schema } from './schema.ts'

/** Keywords that some provider or other refuses, and half of a surrogate pair. */
const RISKY =
  /"(\$ref|(one|any|all)Of|not|if|const|enum|format|pattern\w*|propertyNames|prefixItems|exclusiveM\w+|(min|max)[A-Z]\w+|uniqueItems)":|\\ud[89a-f]/

/** Whether a tool's schema could be why a provider refuses a request. */
export function hasRiskySchema({ inputSchema }: ToolDefinition): boolean {
  return RISKY.test(JSON.stringify(inputSchema))
}

/**
 * The last resort for a provider that refuses a fitted schema. The tool keeps the names and types
 * of its arguments, which every provider takes, and its description gets the whole schema.
 */
export function withPlainSchema({
  name,
  description,
  inputSchema,
}: ToolDefinition): ToolDefinition {
  return {
    name,
    description: `${description}\n\nThe arguments must match this JSON Schema: ${JSON.stringify(inputSchema)}`,
    inputSchema: toPlain(inputSchema),
  }
}

function toPlain({ type: given, properties, required, items }: Schema): Schema {
  const type = [given].flat().find((name) => name !== 'null')
  if (type === 'array') return { type, items: toPlain(schemaOf(items)) }
  if (type !== 'object' || !properties) return { type }
  const entries = Object.entries(schemaOf(properties))
  const plain = Object.fromEntries(entries.map(([key, value]) => [key, toPlain(schemaOf(value))]))
  return {
    type,
    properties: plain,
    required: listOf(required).filter((key) => Object.hasOwn(plain, `${key}`)),
  }
}
