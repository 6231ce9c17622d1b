import { Hono, type MiddlewareHandler } from 'hono'
import { timingSafeEqual } from 'hono/utils/buffer'
import * as z from 'zod'
import type { Config } from '../config/config.ts'
import { callAccount, scopeOf } from '../storage/accounts.ts'
import { eraseData } from '../storage/erasure.ts'
import { exportData, JSON_LINES } from '../storage/export.ts'
import type { Scope } from '../storage/holding-table.ts'
import type { UsageDay, UsageQuery } from '../storage/usage-table.ts'
import { Refusal } from '../util/errors.ts'
import { streamResponse } from '../util/stream.ts'
import type { AppContext, AppEnv } from './context.ts'
import { check } from './input.ts'
import { unauthorized } from './jwt.ts'
import { registerOldOwners } from './old-owners.ts'

const EVERY_TENANT = '*'

const name = z.string().regex(/\S/, 'it is blank').optional()
const day = z.iso.date('expected a day as YYYY-MM-DD').optional()

// Strict, because a misspelt `user` would widen an erasure to the whole tenant.
const whoQuery = z.strictObject({ tenant: name, user: name })
const exportQuery = whoQuery.extend({ media: z.enum(['inline', 'refs']).optional() })
const usageQuery = whoQuery
  .extend({ from: day, to: day })
  .refine(({ from, to }) => !from || !to || from <= to, {
    path: ['to'],
    error: 'it is before from',
  })

type Who = z.output<typeof whoQuery>

const requireAdmin: MiddlewareHandler<AppEnv> = async (c, next) => {
  const key = c.var.config.adminKey()
  if (!key) return c.notFound()
  if (c.req.header('Origin') !== undefined)
    throw new Refusal(403, 'origin_not_allowed', 'The admin routes are for servers, not for pages.')
  const given = /^Bearer +(\S+)$/i.exec(c.req.header('Authorization') ?? '')?.[1] ?? ''
  if (await timingSafeEqual(key, given)) return next()
  throw unauthorized('Send ADMIN_KEY as "Authorization: Bearer <key>".')
}

/** Everything under `/admin`. */
export const adminRoutes = new Hono<AppEnv>()
  .use(requireAdmin)
  .get('/usage', async (c) => {
    const query = readQuery(c, usageQuery)
    const scope = await scopeOf(tenantIn(query), query.user)
    return stream(usageJson(c.var.config, scope, query), 'application/json')
  })
  .get('/export', async (c) => {
    const query = readQuery(c, exportQuery)
    const scope = await findData(c.var.config, query)
    return stream(exportData(c.var.config, scope, query.user, query.media === 'refs'), JSON_LINES)
  })
  .delete('/data', async (c) => {
    const { config } = c.var
    const query = readQuery(c, whoQuery)
    const scope = await findData(config, query)
    if (query.tenant === undefined && (await hasTenants(config, scope))) {
      throw invalidQuery(
        'Two tenants may use one id for two people. Name the tenant, or give tenant=*.',
      )
    }
    await eraseData(config, scope)
    return c.body(null, 204)
  })

function readQuery<Query extends Who>(c: AppContext, schema: z.ZodType<Query>): Query {
  if (Object.values(c.req.queries()).some((values) => values!.length > 1))
    throw invalidQuery('Give each parameter once.')
  const query = check(schema, c.req.query(), 'invalid_query')
  const tenant = tenantIn(query)
  if (tenant === undefined && query.user === undefined)
    throw invalidQuery('Name a tenant, a user, or both.')
  // Otherwise an erasure would find nothing, and report that all is gone.
  if (tenant !== undefined && namesTenants(c.var.config) === false)
    throw invalidQuery('This service has no tenants, as AUTH.tenant is not set.')
  return query
}

function tenantIn({ tenant }: Who): string | undefined {
  return tenant === EVERY_TENANT ? undefined : tenant
}

async function findData(config: Config, query: Who): Promise<Scope> {
  if (query.user !== undefined) await registerOldOwners(config, query.user, tenantIn(query))
  return scopeOf(tenantIn(query), query.user)
}

/** `undefined` with `authenticate`, whose code may or may not name them. */
function namesTenants(config: Config): boolean | undefined {
  if (config.options.authenticate) return undefined
  const auth = config.auth()
  return auth !== 'none' && auth.tenant !== undefined
}

async function hasTenants(config: Config, user: Scope): Promise<boolean> {
  return namesTenants(config) || callAccount(config, user, (account) => account.hasTenants())
}

async function* usageJson(config: Config, scope: Scope, query: UsageQuery) {
  const pageAfter = (last?: UsageDay) =>
    callAccount(config, scope, (account) => account.usage(query, last))
  let days = await pageAfter()
  yield '{"days":['
  while (days.length > 0) {
    yield JSON.stringify(days).slice(1, -1)
    days = await pageAfter(days.at(-1))
    if (days.length > 0) yield ','
  }
  yield ']}'
}

/** Waits for the first piece, so that an early failure is a refusal and not a broken stream. */
async function stream(
  pieces: AsyncGenerator<string | Uint8Array>,
  type: string,
): Promise<Response> {
  const first = await pieces.next()
  async function* all() {
    if (!first.done) yield first.value
    yield* pieces
  }
  return streamResponse(all(), { 'Content-Type': type }, { leases: [] })
}

function invalidQuery(message: string): Refusal {
  return new Refusal(422, 'invalid_query', message)
}
