import { createJsonGuard } from '../util/json-guard.ts'

const encoder = new TextEncoder()

/** Throws a `JsonLimitError` for JSON that is too deep or too intricate to parse safely. */
export function checkStructure(json: string): void {
  createJsonGuard(Infinity)(encoder.encode(json))
}
