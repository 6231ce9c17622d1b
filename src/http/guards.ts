import type { MiddlewareHandler } from 'hono'
import { cors } from 'hono/cors'
import { Refusal } from '../util/errors.ts'
import { MemoryLease } from '../util/memory.ts'
import type { AppEnv } from './context.ts'
import { identify } from './identity.ts'

const allowOrigin = cors({
  origin: (origin) => origin,
  allowMethods: ['GET', 'POST', 'PATCH', 'DELETE'],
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

/** Sets `caller`, or refuses the request. */
export const identifyCaller: MiddlewareHandler<AppEnv> = async (c, next) => {
  c.set('caller', await identify(c.req.raw, c.var.config))
  return next()
}

/** Gives a request its share of the isolate's memory. Whatever outlasts the reply must `share` it. */
export const leaseMemory: MiddlewareHandler<AppEnv> = async (c, next) => {
  const memory = new MemoryLease(c.var.config.limits())
  c.set('memory', memory)
  try {
    await next()
  } finally {
    memory.release()
  }
}
