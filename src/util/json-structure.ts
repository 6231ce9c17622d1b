const MAX_DEPTH = 256
/** A parsed `{}` takes twenty times its two bytes, so size alone does not bound memory. */
const MAX_VALUES = 500_000

const QUOTE = 0x22
const COMMA = 0x2c
const BACKSLASH = 0x5c
/** With this bit set, square brackets read as curly ones. */
const CURLY_BIT = 0x20
const OPEN = 0x7b
const CLOSE = 0x7d

/** Says why JSON text is too deep or too large to parse, as in "is nested more than…". */
export function structureFault(json: string, maxValues = MAX_VALUES): string | undefined {
  // Text this short cannot be nested too deeply, and nearly every event of a model is this short.
  if (json.length <= 2 * MAX_DEPTH) return undefined
  let depth = 0
  let values = 0
  for (let at = 0; at < json.length; at++) {
    const char = json.charCodeAt(at)
    if (char === QUOTE) at = endOfString(json, at)
    else if (char === COMMA) values++
    else if ((char | CURLY_BIT) === CLOSE) depth--
    else if ((char | CURLY_BIT) === OPEN) {
      values++
      if (++depth > MAX_DEPTH) return `is nested more than ${MAX_DEPTH} levels deep`
    }
  }
  return values > maxValues ? `holds more than ${maxValues} values` : undefined
}

function endOfString(json: string, start: number): number {
  for (let at = json.indexOf('"', start + 1); at > 0; at = json.indexOf('"', at + 1)) {
    let backslashes = 0
    while (json.charCodeAt(at - backslashes - 1) === BACKSLASH) backslashes++
    if (backslashes % 2 === 0) return at
  }
  return json.length
}
