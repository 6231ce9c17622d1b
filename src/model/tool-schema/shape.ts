import { listOf, resolve, schemaOf, type Schema } from './schema.ts'

/** References could otherwise loop, or multiply a small schema without end. */
const MAX_DEPTH = 8
const MAX_GROWTH = 4

interface Shape {
  properties: [name: string, schema: unknown][]
  required: unknown[]
}

/** The properties of a schema and all its branches, and the names that every branch requires. */
export function shapeOf(top: Schema, root: Schema): Shape {
  let room = JSON.stringify(root).length * MAX_GROWTH
  const path = new Set<Schema>()

  function visit(value: unknown): Shape {
    const schema = schemaOf(value)
    if (path.has(schema) || path.size === MAX_DEPTH) return { properties: [], required: [] }
    path.add(schema)
    const target = room > 0 && resolve(schema.$ref, root)
    if (target) room -= JSON.stringify(target).length
    const parts = [
      ...(target ? [visit(target)] : []),
      ...listOf(schema.allOf).map(visit),
      eitherOf(listOf(schema.oneOf).map(visit)),
      eitherOf(listOf(schema.anyOf).map(visit)),
      {
        properties: Object.entries(schemaOf(schema.properties)),
        required: listOf(schema.required),
      },
    ]
    path.delete(schema)
    return {
      properties: merge(parts, (schemas) => Object.assign({}, ...schemas)),
      required: [...new Set(parts.flatMap((part) => part.required))],
    }
  }
  return visit(top)
}

function eitherOf(branches: Shape[]): Shape {
  const properties = merge(branches, (schemas) => {
    const anyOf = [...new Map(schemas.map((schema) => [JSON.stringify(schema), schema])).values()]
    return anyOf.length > 1 ? { anyOf } : anyOf[0]
  })
  const [first = new Set(), ...others] = branches.map((branch) => new Set(branch.required))
  return { properties, required: [...first].filter((name) => others.every((set) => set.has(name))) }
}

function merge(shapes: Shape[], join: (schemas: unknown[]) => unknown): Shape['properties'] {
  const groups = Map.groupBy(
    shapes.flatMap((shape) => shape.properties),
    ([name]) => name,
  )
  return Array.from(groups, ([name, group]) => [name, join(group.map(([, schema]) => schema))])
}
