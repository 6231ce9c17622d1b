import { isRecord } from '../../util/json.ts'

export type Schema = Record<string, unknown>

/** Follows a `$ref` that is a JSON Pointer into the same schema. */
export function resolve(ref: unknown, root: Schema): unknown {
  if (typeof ref !== 'string' || !ref.startsWith('#/')) return undefined
  let target: unknown = root
  for (const step of ref.slice(2).split('/')) {
    const key = decode(step).replaceAll('~1', '/').replaceAll('~0', '~')
    target = Object.hasOwn(Object(target), key) ? (target as Schema)[key] : undefined
  }
  return target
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
