import { structureFault } from './json-structure.ts'

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/**
 * Parses JSON from outside. `undefined` for text that is not JSON, where the engine's error would
 * quote it, and for text that has a `structureFault`.
 */
export function parseJson(text: string, maxValues?: number): unknown {
  try {
    return structureFault(text, maxValues) ? undefined : JSON.parse(text)
  } catch {
    return undefined
  }
}

export function parseObject(text: string, maxValues?: number): Record<string, unknown> | undefined {
  const value = parseJson(text, maxValues)
  return isRecord(value) ? value : undefined
}

/** JSON with sorted keys: deeply equal values give the same text. */
export function canonicalJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join()}]`
  if (!isRecord(value)) return JSON.stringify(value)
  const members = Object.keys(value)
    .toSorted()
    .map((key) => `${JSON.stringify(key)}:${canonicalJson(value[key])}`)
  return `{${members.join()}}`
}

/** The SHA-256 of a JSON value, in hex. */
export async function digestJson(value: unknown): Promise<string> {
  const hash = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(canonicalJson(value)))
  return Array.from(new Uint8Array(hash), (byte) => byte.toString(16).padStart(2, '0')).join('')
}
