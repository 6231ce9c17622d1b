import * as z from 'zod'
import { readJson } from './json.ts'
import { parseSetting, unwrap } from './parse.ts'

/** An entry of AG-UI's `context` that the model may see. */
export interface PageContextEntry {
  description: string
  value: string
}

/** Wider than the real prefix, so that a mistyped metadata field does not reach the model. */
const LOOKS_LIKE_METADATA = /^[\s\p{C}]*mcp_/iu

const descriptions = z.array(
  z
    .string()
    .transform((text) => unwrap(text).normalize())
    .refine((text) => !LOOKS_LIKE_METADATA.test(text), 'the model never sees an mcp_ entry'),
)

/** Reads `MODEL_CONTEXT`, and returns a function that picks what it allows from a request's `context`. */
export function readModelContext(value: unknown): (context: unknown[]) => PageContextEntry[] {
  const allowed = new Set(parseSetting('MODEL_CONTEXT', descriptions, toList(value ?? [])))
  return (context) =>
    context.flatMap((entry) => {
      const { description, value: text } = Object(entry) as Record<string, unknown>
      if (typeof description !== 'string' || LOOKS_LIKE_METADATA.test(description)) return []
      if (!allowed.has('*') && !allowed.has(description.trim().normalize())) return []
      return { description, value: typeof text === 'string' ? text : JSON.stringify(text ?? null) }
    })
}

/** A description may hold spaces, so only commas and line breaks part them. */
function toList(value: unknown): unknown {
  if (typeof value !== 'string') return value
  if (/^\s*["']?(\[|```|\/[/*])/.test(value)) return readJson('MODEL_CONTEXT', value)
  return value
    .split(/[,\n]/)
    .map((text) => text.replace(/^\s*["']|["']\s*$/g, ''))
    .filter((text) => text.trim())
}
