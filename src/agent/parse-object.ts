import { createJsonGuard } from '../util/json-guard.ts'
import { isRecord, parseJson } from '../util/json.ts'

/** Text this short cannot nest deeply enough to do harm, and nearly every event is. */
const UNGUARDED_CHARS = 2048

/** The object in JSON text from a model or a client, unless it is too large or deep to work on. */
export function parseObject(
  text: string,
  maxBytes = Infinity,
): Record<string, unknown> | undefined {
  try {
    if (text.length > UNGUARDED_CHARS) createJsonGuard(maxBytes)(new TextEncoder().encode(text))
  } catch {
    return undefined
  }
  const value = parseJson(text)
  return isRecord(value) ? value : undefined
}
