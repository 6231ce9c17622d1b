import * as z from 'zod'
import { readJson } from './json.ts'
import { numeric, parseSetting, settingsObject } from './parse.ts'

const count = numeric(z.number().int().positive())
/** A longer timer would overflow and fire at once. */
const seconds = numeric(z.number().positive().max(2_000_000))

const limitsSchema = settingsObject({
  /** A request body, and any one reply of the model or a server. */
  bodyBytes: count.default(8 * 1024 * 1024),
  /** All the threads of one owner. */
  storedBytes: count.default(1024 * 1024 * 1024),
  /** Messages in a request. */
  messages: count.default(5000),
  /** Model steps in a run. */
  steps: count.default(20),
  /** The text of one tool result that the model gets. */
  resultChars: count.default(100_000),
  /** The history that the model gets, and the latest message. */
  historyChars: count.default(500_000),
  /** The definitions of the tools that the model is offered. Past this, it searches for them. */
  toolChars: count.default(60_000),
  /** Listing one server's tools. */
  discoverySeconds: seconds.default(5),
  /** One tool call, without progress. */
  toolIdleSeconds: seconds.default(60),
  /** One tool call, in all. */
  toolSeconds: seconds.default(600),
  /** Silence from the model. */
  modelIdleSeconds: seconds.default(120),
  /** The life of an idle thread. By default, it stays until it is deleted. */
  retentionDays: numeric(z.number().positive().max(36_500)).optional(),
})

/** Upper bounds on sizes, counts and times. `LIMITS` or the `limits` option overrides any of them. */
export type Limits = z.output<typeof limitsSchema>

export function readLimits(value: unknown): Limits {
  return parseSetting('LIMITS', limitsSchema, readJson('LIMITS', value ?? {}))
}
