// The settings for running the service as a business: budgets, the admin routes, where data lives.
import * as z from 'zod'
import { readJson } from './json.ts'
import type { Budgets } from './options.ts'
import { numeric, parseSetting, settingsObject, unwrap, type Variables } from './parse.ts'
import { fillSecrets } from './secrets.ts'

/** 128 bits in base64. */
const MIN_ADMIN_KEY_CHARS = 22

const tokens = numeric(z.number().int().nonnegative())
  .nullish()
  .transform((count) => count ?? undefined)
const budgetsSchema = settingsObject({ userTokensPerDay: tokens, tenantTokensPerDay: tokens })

const jurisdictionSchema = z
  .string()
  .transform((text) => unwrap(text).toLowerCase())
  .pipe(z.enum(['eu', 'us', 'fedramp', 'fedramp-high']))
  .optional()

export function readBudgets(value: unknown): Budgets {
  return parseSetting('BUDGETS', budgetsSchema, readJson('BUDGETS', value ?? {}))
}

export function readAdminKey(value: unknown, env: Variables): string | undefined {
  const tooWeak = `it needs at least ${MIN_ADMIN_KEY_CHARS} characters; make one with "openssl rand -base64 32"`
  const schema = z
    .string()
    .transform((text) => fillSecrets('ADMIN_KEY', unwrap(text), env).replace(/^Bearer +/i, ''))
    .pipe(
      z
        .string()
        .min(MIN_ADMIN_KEY_CHARS, tooWeak)
        .regex(/^[!-~]+$/, 'it must be ASCII, with no spaces'),
    )
    .optional()
  return parseSetting('ADMIN_KEY', schema, value)
}

export function readJurisdiction(value: unknown) {
  return parseSetting('JURISDICTION', jurisdictionSchema, value)
}
