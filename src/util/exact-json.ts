import { parseJson } from './json.ts'

/** Source text access, which TypeScript's library does not declare yet. */
const json = JSON as unknown as {
  parse(
    text: string,
    revive: (key: string, value: unknown, context: { source: string }) => unknown,
  ): unknown
  rawJSON(source: string): object
}

const MAY_BE_HUGE = /[[:,]\s*-?(?:\d{16}|[\d.]+[eE]\+?\d\d)/

/**
 * Like `parseJson`, but a number too large for a double, such as a long id, keeps its digits.
 * It becomes a raw JSON object, which `JSON.stringify` writes out as it was given.
 */
export function parseExactJson(text: string): unknown {
  const value = parseJson(text)
  if (value === undefined || !MAY_BE_HUGE.test(text)) return value
  return json.parse(text, (_, item, { source }) =>
    typeof item === 'number' && Math.abs(item) > Number.MAX_SAFE_INTEGER
      ? json.rawJSON(source)
      : item,
  )
}
