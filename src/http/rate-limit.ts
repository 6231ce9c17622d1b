import type { MiddlewareHandler } from 'hono'
import { expandIPv6 } from 'hono/utils/ipaddr'
import { invalidSetting } from '../config/parse.ts'
import { Refusal } from '../util/errors.ts'
import type { AppContext, AppEnv } from './context.ts'

/** The binding does not say when its window ends, and its longest is a minute. */
const RETRY_AFTER_SECONDS = '60'

/**
 * Each kind of request is counted apart, so that a monitor uses up no one's runs. The binding has
 * one limit, so a kind that may come more often gets this many counters, and fills them in turn.
 */
const COUNTERS = {
  runs: 1,
  'status checks': 1,
  'warm-ups': 1,
  reads: 2,
  stops: 2,
  'media reads': 10,
  'app requests': 10,
  changes: 10,
  'sign-ins': 1,
  'connection checks': 3,
}

/** The `RATE_LIMIT` binding, if there is one. */
export function rateLimiterOf(c: AppContext): RateLimit | undefined {
  const limiter = c.var.config.env.RATE_LIMIT as RateLimit | undefined
  if (limiter === undefined || typeof limiter.limit === 'function') return limiter
  throw invalidSetting('RATE_LIMIT', 'must be a [[ratelimits]] binding in wrangler.toml')
}

/** Refuses a caller who has made too many requests of this kind. */
export function limitRate(kind: keyof typeof COUNTERS): MiddlewareHandler<AppEnv> {
  return async (c, next) => {
    const limiter = rateLimiterOf(c)
    if (!limiter) return next()
    const { user, issuer } = c.var.caller
    // Not by client key: anyone can make up another.
    const caller = user ? [issuer, user.id] : networkOf(c)
    for (let counter = 0; counter < COUNTERS[kind]; counter++) {
      const { success } = await limiter.limit({ key: JSON.stringify([kind, counter, caller]) })
      if (success) return next()
    }
    const headers = { 'Retry-After': RETRY_AFTER_SECONDS }
    throw new Refusal(429, 'rate_limited', `Too many ${kind}. Try again in a minute.`, { headers })
  }
}

/** The caller's address. One IPv6 subscriber has a whole /64 to pick from, so that counts as one. */
export function networkOf(c: AppContext): string {
  const address = c.req.header('CF-Connecting-IP') ?? ''
  // With a dot it is IPv4, even when it is written as `::ffff:192.0.2.1`.
  if (!address.includes(':') || address.includes('.')) return address
  return expandIPv6(address.toLowerCase()).split(':', 4).join(':')
}
