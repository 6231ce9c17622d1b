import * as z from 'zod'
import { readJson } from './json.ts'
import { numeric, parseSetting, settingsObject } from './parse.ts'

const count = numeric(z.number().int().positive())
/** A longer timer would overflow and fire at once. */
const seconds = numeric(z.number().positive().max(2_000_000))

const limitsSchema = settingsObject({
  bodyBytes: count.default(8 * 1024 * 1024),
  storedBytes: count.default(1024 * 1024 * 1024),
  messages: count.default(5000),
  steps: count.default(20),
  resultChars: count.default(100_000),
  historyChars: count.default(500_000),
  discoverySeconds: seconds.default(5),
  toolIdleSeconds: seconds.default(60),
  toolSeconds: seconds.default(600),
  modelIdleSeconds: seconds.default(120),
  retentionDays: numeric(z.number().positive().max(36_500)).optional(),
})

export type Limits = z.output<typeof limitsSchema>

export function readLimits(value: unknown): Limits {
  return parseSetting('LIMITS', limitsSchema, readJson('LIMITS', value ?? {}))
}
