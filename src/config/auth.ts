import * as z from 'zod'
import { readJson } from './json.ts'
import {
  fieldName,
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
  const schema = settingsObject({
    jwksUrl: text.pipe(httpUrl).optional(),
    secret: text.optional(),
    issuer: texts,
    audience: texts,
    pin: z.record(fieldName, text).default({}),
  })
  const { jwksUrl, secret, ...rest } = parseSetting('AUTH', schema, readJson('AUTH', value))
  if (!jwksUrl === !secret)
    throw invalidSetting('AUTH', 'needs exactly one of "jwksUrl" and "secret"')
  // Anyone who has a public key could sign with it as a shared secret.
  if (secret && /^-----BEGIN|"kty"|^https?:\/\//.test(secret)) {
    throw invalidSetting('AUTH.secret', 'is a key or a URL, not a shared secret; use "jwksUrl"')
  }
  return { key: jwksUrl ?? new TextEncoder().encode(secret), ...rest }
}
