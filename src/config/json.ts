import { parse, printParseErrorCode, visit, type ParseError } from 'jsonc-parser'
import { mention } from './names.ts'
import { invalidSetting, unwrap } from './parse.ts'

const CODE_FENCE = /^\s*```\w*([^]*)```\s*$/

/** A JSON setting is text, or already an object when it was a TOML table. */
export function readJson(name: string, value: unknown): unknown {
  if (typeof value !== 'string') return value
  const text = unwrap(value.replace(CODE_FENCE, '$1'))
  const errors: ParseError[] = []
  const parsed: unknown = parse(text, errors, { allowTrailingComma: true })
  if (errors[0]) throw invalidSetting(name, `is not valid JSON: ${explain(text, errors[0])}`)
  refuseRepeatedKeys(name, text)
  return parsed
}

function explain(text: string, { error, offset, length }: ParseError): string {
  const fault = printParseErrorCode(error)
    .replace(/\B[A-Z]/g, ' $&')
    .toLowerCase()
  const lines = text.slice(0, offset).split('\n')
  const place = `line ${lines.length}, column ${lines.at(-1)!.length + 1}`
  return `${fault} at ${place}${hintFor(text.slice(offset, offset + length))}`
}

function hintFor(token: string): string {
  if (/[\u00a0\u200b-\u200d\u2060\ufeff]/.test(token)) return '; remove the invisible character'
  if (token.startsWith('\\')) return '; remove the backslashes before its quotes'
  return /^[“”„‘’'a-z]/i.test(token) ? '; put text in straight double quotes' : ''
}

/** Otherwise the later key would silently replace a server or a deny list. */
function refuseRepeatedKeys(name: string, text: string): void {
  const seen = new Set<string>()
  visit(text, {
    onObjectProperty(key, _offset, _length, line, _column, pathOf) {
      const path = JSON.stringify([...pathOf(), key])
      if (seen.has(path))
        throw invalidSetting(name, `repeats the key "${mention(key)}" at line ${line + 1}`)
      seen.add(path)
    },
  })
}
