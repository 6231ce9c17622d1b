import { isRecord } from '../../util/json.ts'

export type Schema = Record<string, unknown>

/** Follows a `$ref` that is a JSON Pointer into the same schema. */
export function resolve(ref: unknown, root: Schema): unknown {
  if (typeof ref !== 'string' || !ref.startsWith('#/')) return undefined
  let target: unknown = root
  for (const key of pointerSteps(ref)) {
    target = Object.hasOwn(Object(target), key) ? (target as Schema)[key] : undefined
  }
  return target
}

/** The keys that a pointer such as `#/$defs/a` names. */
export function pointerSteps(pointer: string): string[] {
  const steps = pointer.slice(2).split('/')
  return steps.map((step) => decode(step).replaceAll('~1', '/').replaceAll('~0', '~'))
}

export function schemaOf(value: unknown): Schema {
  return isRecord(value) ? value : {}
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : []
}

function decode(step: string): string {
  try {
    return decodeURIComponent(step)
  } catch {
    return step
  }
}
