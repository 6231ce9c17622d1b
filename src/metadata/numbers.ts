const QUOTE_ESCAPE_OR_NUMBER = /\\.|"|\d[\d.eE+-]*/g

/** Whether valid JSON text holds a number that overflows, or whose integer digits would change. */
export function hasUnsafeNumber(json: string): boolean {
  let inString = false
  for (const [token] of json.matchAll(QUOTE_ESCAPE_OR_NUMBER)) {
    if (token === '"') inString = !inString
    else if (!inString && !survives(token)) return true
  }
  return false
}

function survives(literal: string): boolean {
  const value = Number(literal)
  if (value <= Number.MAX_SAFE_INTEGER) return true
  return Number.isFinite(value) && significantDigits(literal) === significantDigits(String(value))
}

function significantDigits(literal: string): string | undefined {
  return literal.replace(/\.|e.*/gi, '').match(/[1-9](?:\d*[1-9])?/)?.[0]
}
