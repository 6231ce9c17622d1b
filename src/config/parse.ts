import { parse as parseJsonc, printParseErrorCode, type ParseError } from 'jsonc-parser'
import * as z from 'zod'
import { METADATA_PREFIX } from '../metadata/index.ts'
import { checkName } from '../metadata/rules.ts'
import { Refusal } from '../util/errors.ts'
import { issuePath } from '../util/issues.ts'

export type Variables = Readonly<Record<string, unknown>>

/** `problem` continues a sentence about the setting, and never quotes its value. */
export function invalidSetting(name: string, problem: string): Refusal {
  return new Refusal(500, 'invalid_config', `${name} ${problem}.`)
}

export function parseSetting<T>(name: string, schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value)
  if (result.success) return result.data
  // A misspelt key also makes the right one missing; the misspelling is the cause.
  const { issues } = result.error
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0]!
  const message = issue.code === 'invalid_key' ? issue.issues[0]?.message : issue.message
  throw invalidSetting(issuePath(issue, name), `is invalid: ${message}`)
}

/** An object whose unknown keys are refused, with the known ones named. */
export function settingsObject<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? `unknown key "${issue.keys[0]}"; the keys are ${Object.keys(shape).join(', ')}`
        : undefined,
  })
}

/** Drops the space and quotes that come along with a pasted value. */
export function unwrap(text: string): string {
  return text
    .trim()
    .replace(/^(["'])(.*)\1$/s, '$2')
    .trim()
}

/** A JSON setting is text, or already an object when it was a TOML table. */
export function readJson(name: string, value: unknown): unknown {
  if (typeof value !== 'string') return value
  const text = unwrap(value)
  const errors: ParseError[] = []
  const parsed: unknown = parseJsonc(text, errors, { allowTrailingComma: true })
  const [error] = errors
  if (!error) return parsed
  const lines = text.slice(0, error.offset).split('\n')
  const place = `line ${lines.length}, column ${lines.at(-1)!.length + 1}`
  const hint = /[“”‘’']/.test(text.charAt(error.offset)) ? '; use straight double quotes' : ''
  throw invalidSetting(
    name,
    `is not valid JSON: ${printParseErrorCode(error.error)} at ${place}${hint}`,
  )
}

/** Fills `${NAME}` from Worker secrets, and the forms of it that editors' mcp.json files use. */
export function fillSecrets(name: string, text: string, env: Variables): string {
  return text.replace(/\$\{([^}]*)\}/g, (_, reference: string) => {
    const [, secret, fallback] = /^(?:env:)?(\w+)(?::-(.*))?$/.exec(reference.trim()) ?? []
    if (!secret)
      throw invalidSetting(name, 'has a placeholder that is not ${NAME} of a Worker secret')
    const value = env[secret]
    const filled = typeof value === 'string' || typeof value === 'number' ? unwrap(`${value}`) : ''
    if (filled || fallback !== undefined) return filled || fallback!
    throw invalidSetting(name, `needs the Worker secret ${secret}, which is not set`)
  })
}

export const httpUrl = z
  .string()
  .transform((text) => URL.parse(unwrap(text)))
  .refine(
    (url) => /^https?:$/.test(url?.protocol ?? ''),
    'expected a URL that starts with https:// or http://',
  )
  .refine((url) => !url?.username && !url?.password, 'a URL cannot hold a user name or password')
  .transform((url) => url!)

export const headerValue = z
  .string()
  .trim()
  .regex(/^[\t -~]*$/, 'a line break or a character outside ASCII cannot be sent in a header')

/** A number, also as TOML and dashboards quote it. */
export function numeric(schema: z.ZodNumber) {
  const read = (value: unknown) =>
    typeof value === 'string' && value.trim() ? Number(value) : value
  return z.preprocess(read, schema)
}

export function listOf<T>(item: z.ZodType<T>) {
  const read = (value: unknown) =>
    typeof value === 'string' ? value.split(/[\s,]+/).filter(Boolean) : value
  return z.preprocess(read, z.array(item))
}

/** A metadata field's name, with or without the prefix that the browser gives it. */
export const fieldName = z
  .string()
  .trim()
  .transform((name) =>
    name.startsWith(METADATA_PREFIX) ? name.slice(METADATA_PREFIX.length) : name,
  )
  .refine((name) => !checkName(name), 'expected the name of a metadata field')
