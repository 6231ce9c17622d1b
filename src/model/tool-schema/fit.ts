import type { Aliases } from './aliases.ts'
import { repair } from './repair.ts'
import { resolve, schemaOf, type Schema } from './schema.ts'
import { shapeOf } from './shape.ts'

/** OpenAI or Anthropic refuse the whole request if one schema has any of these at its top. */
const NOT_AT_TOP = ['oneOf', 'anyOf', 'allOf', 'not', 'enum', 'const', '$ref']
const REF_INTO_BRANCH = /(?<="\$ref":"#)(?=\/(?:oneOf|anyOf|allOf|not)[/"])/g
const REFERENCE = /"\$(?:ref|dynamicRef|recursiveRef)":/

interface Fit {
  schema: Schema
  /** What the schema can no longer say, for the end of the tool's description. */
  note: string
  /** From real names to the model's, if any property had to be renamed. */
  aliases?: Aliases
}

const fits = new WeakMap<Schema, Fit>()

/** Words a tool's schema so that providers take it. An ordinary one stays as it is. */
export function fitSchema(given: Schema): Fit {
  let fit = fits.get(given)
  if (fit) return fit
  const aliases = new Map<string, string>()
  fit = toPlainObject(repair(withoutUnusedDefs(given), { root: given, aliases }))
  if (aliases.size > 0) fit.aliases = aliases
  fits.set(given, fit)
  return fit
}

/** Some servers attach all their types to every tool, and each request would pay for them. */
function withoutUnusedDefs(schema: Schema): Schema {
  const { $defs, definitions, ...rest } = schema
  return ($defs || definitions) && !REFERENCE.test(JSON.stringify(rest)) ? rest : schema
}

function toPlainObject(root: Schema): Fit {
  const { $ref, ...beside } = root
  const top = $ref ? { ...schemaOf(resolve($ref, root)), ...beside } : root
  const schema: Schema = { ...top, type: 'object', properties: top.properties ?? {} }
  const moved = NOT_AT_TOP.filter((key) => key in top)
  if (moved.length === 0) return { schema, note: '' }

  const { properties, required } = shapeOf(top, root)
  for (const key of moved) delete schema[key]
  schema.properties = Object.fromEntries(properties)
  if (required.length > 0) schema.required = required
  const rules = Object.fromEntries(moved.map((key) => [key, top[key]]))
  return {
    schema: keepReferences(schema, rules),
    note: `\n\nThe arguments must also match this JSON Schema: ${JSON.stringify(rules)}`,
  }
}

/** A property may refer into a branch that was taken out. Then the branches stay, under `$defs`. */
function keepReferences(schema: Schema, branches: Schema): Schema {
  if (JSON.stringify(schema).search(REF_INTO_BRANCH) < 0) return schema
  const text = JSON.stringify({ ...schema, $defs: { ...schemaOf(schema.$defs), branches } })
  return JSON.parse(text.replace(REF_INTO_BRANCH, '/$$defs/branches'))
}
