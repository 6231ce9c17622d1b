import { isRecord } from '../../util/json.ts'
import { isRawNumber } from '../../util/exact-json.ts'

// Revision 2026-07-28 repeats parts of a request in its headers, so that gateways can route it.

const KEYWORD = 'x-mcp-header'
const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/
const MIRRORED_TYPES: unknown[] = ['string', 'integer', 'boolean']
/** Keywords whose value is data, or a map of names, and so not a schema itself. */
const DATA_KEYWORDS = ['const', 'default', 'enum', 'examples']
const MAP_KEYWORDS = ['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions']

/** An argument that a tool wants in a header too. */
export interface HeaderParam {
  name: string
  path: string[]
}

/** The arguments that a schema marks with `x-mcp-header`. `undefined` if a mark breaks the rules. */
export function readHeaderParams(schema: Record<string, unknown>): HeaderParam[] | undefined {
  const params: HeaderParam[] = []

  /** `path` is `undefined` below anything but `properties`, where no mark may be. */
  function isValid(node: unknown, path: string[] | undefined): boolean {
    if (Array.isArray(node)) return node.every((item) => isValid(item, undefined))
    if (!isRecord(node)) return true
    return Object.entries(node).every(([keyword, value]) => {
      if (keyword === KEYWORD) return add(value, node.type, path)
      if (DATA_KEYWORDS.includes(keyword)) return true
      if (!MAP_KEYWORDS.includes(keyword) || !isRecord(value)) return isValid(value, undefined)
      return Object.entries(value).every(([name, child]) =>
        isValid(child, path && keyword === 'properties' ? [...path, name] : undefined),
      )
    })
  }

  const taken = new Set<string>()
  function add(name: unknown, type: unknown, path: string[] | undefined): boolean {
    if (!path?.length || !MIRRORED_TYPES.includes(type)) return false
    if (typeof name !== 'string' || !TOKEN.test(name) || taken.has(name.toLowerCase())) return false
    taken.add(name.toLowerCase())
    params.push({ name, path })
    return true
  }

  return isValid(schema, []) ? params : undefined
}

/** The `Mcp-Param-*` headers of one call. An argument that is absent or null has none. */
export function paramHeaders(params: HeaderParam[], args: unknown): Record<string, string> {
  const headers: Record<string, string> = {}
  for (const { name, path } of params) {
    const given = path.reduce((value, key) => (isRecord(value) ? value[key] : undefined), args)
    const value = isRawNumber(given) ? given.rawJSON : given
    if (['string', 'number', 'boolean'].includes(typeof value))
      headers[`Mcp-Param-${name}`] = encodeHeaderValue(String(value))
  }
  return headers
}

/** Text as it is where a header can carry it unchanged, and otherwise in MCP's Base64 form. */
export function encodeHeaderValue(text: string): string {
  const isPlain =
    /^[\t -~]+$/.test(text) && text === text.trim() && !/^=\?base64\?.*\?=$/.test(text)
  if (isPlain) return text
  const bytes = Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte))
  return `=?base64?${btoa(bytes.join(''))}?=`
}
