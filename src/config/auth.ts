import * as z from 'zod'
import { readJson } from './json.ts'
import {
  fieldName,
  headerRecord,
  httpUrl,
  invalidSetting,
  parseSetting,
  settingsObject,
  unwrap,
  type Variables,
} from './parse.ts'
import { fillSecrets } from './secrets.ts'

export interface JwtConfig {
  /** A shared secret, or where the public keys are. */
  key: Uint8Array | URL
  issuer?: string | string[]
  audience?: string | string[]
  pin: Record<string, string>
  tenant?: string
  /** From a claim to the values that it may have. */
  claims: Record<string, (string | number | boolean)[]>
  header?: string
}

const FORMS = 'none, or JSON with "jwksUrl" or "secret"'

export function readAuth(value: unknown, env: Variables): JwtConfig | 'none' {
  if (value === undefined) throw invalidSetting('AUTH', `is not set. Set it to ${FORMS}`)
  if (typeof value === 'string' && !value.includes('{')) {
    if (unwrap(value).toLowerCase() === 'none') return 'none'
    throw invalidSetting('AUTH', `must be ${FORMS}`)
  }

  const text = z
    .string()
    .transform((raw) => fillSecrets('AUTH', raw, env).trim())
    .pipe(z.string().min(1, 'it is empty'))
  const texts = z.union([text, z.array(text).min(1)], 'expected text, or a list of it').optional()
  const claimValue = z.union(
    [text, z.number(), z.boolean()],
    'expected text, a number, true or false',
  )
  const claimValues = z.preprocess((given) => [given].flat(), z.array(claimValue).min(1))
  const schema = settingsObject({
    jwksUrl: text.pipe(httpUrl).optional(),
    secret: text.optional(),
    issuer: texts,
    audience: texts,
    pin: z.record(fieldName, text).default({}),
    tenant: fieldName.optional(),
    claims: z.record(z.string().trim(), claimValues).default({}),
    header: headerRecord.keyType.optional(),
  })
  const { jwksUrl, secret, ...rest } = parseSetting('AUTH', schema, readJson('AUTH', value))
  if (!jwksUrl === !secret)
    throw invalidSetting('AUTH', 'needs exactly one of "jwksUrl" and "secret"')
  // Anyone who has a public key could sign with it as a shared secret.
  if (secret && /^-----BEGIN|"kty"|^https?:\/\//.test(secret)) {
    throw invalidSetting('AUTH.secret', 'is a key or a URL, not a shared secret; use "jwksUrl"')
  }
  if (rest.tenant !== undefined && !Object.hasOwn(rest.pin, rest.tenant)) {
    throw invalidSetting(
      'AUTH.tenant',
      'must be one of the fields in "pin", not the name of a claim',
    )
  }
  return { key: jwksUrl ?? new TextEncoder().encode(secret), ...rest }
}
