import { hasUnsafeNumber } from '../../metadata/numbers.ts'
import { parseJson } from '../../util/json.ts'

/** Source text access, which TypeScript's library does not declare yet. */
const json = JSON as unknown as {
  parse(
    text: string,
    revive: (key: string, value: unknown, context: { source: string }) => unknown,
  ): unknown
  rawJSON(source: string): object
}

const LONG_NUMBER = /[[:,]\s*-?\d{16}/

/** As `parseJson`, but an integer too long for a double, such as an id, is written out unchanged. */
export function parseExactJson(text: string): unknown {
  const value = parseJson(text)
  if (value === undefined || !LONG_NUMBER.test(text)) return value
  return json.parse(text, (_, item, { source }) =>
    typeof item === 'number' && hasUnsafeNumber(source) ? json.rawJSON(source) : item,
  )
}
