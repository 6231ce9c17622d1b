import type { MiddlewareHandler } from 'hono'
import { cors } from 'hono/cors'
import { invalidSetting } from '../config/parse.ts'
import { Refusal } from '../util/errors.ts'
import type { AppContext, AppEnv } from './context.ts'
import { identify } from './identity.ts'

/** The binding does not say when its window ends, and its longest is a minute. */
const RETRY_AFTER_SECONDS = '60'

const allowOrigin = cors({
  origin: (origin) => origin,
  allowMethods: ['GET', 'POST', 'DELETE'],
  exposeHeaders: ['Retry-After'],
  maxAge: 7200,
})

/** Refuses pages of other origins, before a cookie or a client key of theirs is looked at. */
export const checkOrigin: MiddlewareHandler<AppEnv> = (c, next) => {
  const allowed = c.var.config.origins()
  const origin = c.req.header('Origin')
  if (origin === undefined || origin === new URL(c.req.url).origin) return next()
  if (allowed.includes(origin) || allowed.includes('*')) return allowOrigin(c, next)
  throw new Refusal(403, 'origin_not_allowed', "This page's origin is not in ALLOWED_ORIGINS.")
}

export const identifyCaller: MiddlewareHandler<AppEnv> = async (c, next) => {
  c.set('caller', await identify(c.req.raw, c.var.config))
  return next()
}

export function rateLimiterOf(c: AppContext): RateLimit | undefined {
  const limiter = c.var.config.env.RATE_LIMIT as RateLimit | undefined
  if (limiter === undefined || typeof limiter.limit === 'function') return limiter
  throw invalidSetting('RATE_LIMIT', 'must be a [[ratelimits]] binding in wrangler.toml')
}

/** Each kind of request is counted apart, so that a monitor uses up no one's runs. */
export function limitRate(kind: 'runs' | 'status checks'): MiddlewareHandler<AppEnv> {
  return async (c, next) => {
    const { user, issuer } = c.var.caller
    // Not by client key: anyone can make up another.
    const caller = user ? [issuer, user.id] : c.req.header('CF-Connecting-IP')
    const outcome = await rateLimiterOf(c)?.limit({ key: JSON.stringify([kind, caller]) })
    if (outcome?.success !== false) return next()
    const headers = { 'Retry-After': RETRY_AFTER_SECONDS }
    throw new Refusal(429, 'rate_limited', `Too many ${kind}. Try again in a minute.`, { headers })
  }
}
