import * as z from 'zod'
import { FIND_TOOLS } from '../protocol/tools.ts'
import { isRecord } from '../util/json.ts'
import { TOOL_NAME } from '../util/text.ts'
import type { LocalTool } from './hooks.ts'
import { parseSetting, settingsObject } from './parse.ts'

const toolSchema = settingsObject({
  description: z.string(),
  inputSchema: z
    .custom<Record<string, unknown>>(isRecord, 'expected a JSON Schema object')
    .refine(
      (schema) => !('parse' in schema),
      'expected JSON Schema; convert a Zod schema with z.toJSONSchema()',
    ),
  readOnly: z.boolean().optional(),
  execute: z.custom<LocalTool['execute']>(
    (value) => typeof value === 'function',
    'expected a function',
  ),
})

const toolsSchema = z.record(
  z
    .string()
    .regex(TOOL_NAME, 'expected up to 64 letters, digits, _ and -, with a letter or _ first')
    .refine((name) => name !== FIND_TOOLS, `${FIND_TOOLS} is taken by tool search`),
  toolSchema,
)

/** Reads the `tools` option. wrangler checks no types, so a mistake in it shows only here. */
export function readLocalTools(value: unknown): Record<string, LocalTool> {
  return parseSetting('tools', toolsSchema, value ?? {})
}
