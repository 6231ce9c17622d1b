import { parseJson } from './json.ts'

/** JSON's source text access, which TypeScript's library does not declare yet. */
const json = JSON as unknown as {
  parse(
    text: string,
    revive: (key: string, value: unknown, context: { source: string }) => unknown,
  ): unknown
  rawJSON(source: string): object
  isRawJSON(value: unknown): boolean
}

const MAY_BE_HUGE = /[[:,]\s*-?(?:\d{16}|[\d.]+[eE]\+?\d\d)/
/** A double keeps any fifteen digits. */
const MANY_DIGITS = /^-?[\d.]{16}/

/**
 * Like `parseJson`, but a number too large for a double, such as a long id, keeps its digits.
 * It becomes a raw JSON object, which `JSON.stringify` writes out as it was given.
 */
export function parseExactJson(text: string): unknown {
  const value = parseJson(text)
  if (value === undefined || !MAY_BE_HUGE.test(text)) return value
  return json.parse(text, (_, item, { source }) =>
    typeof item === 'number' && isAltered(item, source) ? json.rawJSON(source) : item,
  )
}

function isAltered(value: number, source: string): boolean {
  if (Math.abs(value) <= Number.MAX_SAFE_INTEGER) return false
  return !Number.isFinite(value) || (MANY_DIGITS.test(source) && String(value) !== source)
}

/** Whether this is a number that `parseExactJson` kept as text. */
export function isRawNumber(value: unknown): value is { rawJSON: string } {
  return json.isRawJSON(value)
}

/** A copy that any JSON parser reads unchanged: a number that was kept as text becomes a string. */
export function toPlainJson(value: unknown): unknown {
  const text = JSON.stringify(value, (_, item) => (isRawNumber(item) ? item.rawJSON : item))
  return text === undefined ? undefined : JSON.parse(text)
}
