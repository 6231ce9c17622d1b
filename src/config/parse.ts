import * as z from 'zod'
import { METADATA_PREFIX } from '../metadata/index.ts'
import { checkName } from '../metadata/rules.ts'
import { Refusal } from '../util/errors.ts'
import { issuePath } from '../util/issues.ts'
import { mention } from './names.ts'

export type Variables = Readonly<Record<string, unknown>>

/** `problem` continues a sentence about the setting, and never quotes its value. */
export function invalidSetting(name: string, problem: string): Refusal {
  return new Refusal(500, 'invalid_config', `${name} ${problem}.`)
}

export function parseSetting<T>(name: string, schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value, { reportInput: true })
  if (result.success) return result.data
  // A misspelt key also makes the right one missing; the misspelling is the cause.
  const { issues } = result.error
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0]!
  const path = issue.path.map((key) => (typeof key === 'string' ? mention(key) : key))
  if (issue.code === 'invalid_key') {
    const owner = issuePath({ ...issue, path: path.slice(0, -1) }, name)
    throw invalidSetting(owner, `has an invalid key: ${issue.issues[0]?.message}`)
  }
  const reason = issue.message.replace(/^Invalid \w+: /, '')
  const problem = issue.input === undefined ? 'is not set' : `is invalid: ${reason}`
  throw invalidSetting(issuePath({ ...issue, path }, name), problem)
}

/** An object whose unknown keys are refused, with the known ones named. */
export function settingsObject<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? `unknown key "${mention(issue.keys[0]!)}"; the keys are ${Object.keys(shape).join(', ')}`
        : undefined,
  })
}

/** Drops the space and quotes that come along with a pasted value. */
export function unwrap(text: string): string {
  return text
    .trim()
    .replace(/^(["'`])(.*)\1$|^[“‘„](.*)[”’“]$/s, '$2$3')
    .trim()
}

export const httpUrl = z
  .string()
  .transform(unwrap)
  .refine((text) => !/^[^?]*[\s<>{}]/.test(text), 'a URL cannot hold a space or a placeholder')
  .transform((text) => URL.parse(text))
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

export const headerRecord = z.record(
  z
    .string()
    .trim()
    .regex(/^[\w!#$%&'*+.^`|~-]+$/, 'expected a header name'),
  // TOML and JSON let a value such as `true` or `3600` go unquoted.
  z.preprocess(
    (value) => (/^(number|boolean)$/.test(typeof value) ? `${value}` : value),
    headerValue,
  ),
)

/** A number, or one in quotes as dashboards give it. "5.000" is refused: it may mean five thousand. */
export function numeric<T extends number | null>(schema: z.ZodType<T>) {
  const read = (value: unknown) =>
    typeof value === 'string' && /^\s*(\d+(\.\d\d?)?|0\.\d+)\s*$/.test(value)
      ? Number(value)
      : value
  return z.preprocess(read, schema)
}

export function listOf<T>(item: z.ZodType<T>) {
  const read = (value: unknown) =>
    typeof value === 'string' ? value.split(/[\s,;]+/).filter(Boolean) : value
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
