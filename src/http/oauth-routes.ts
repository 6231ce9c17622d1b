// The popup's way through a sign-in. Only the person who began an attempt can finish it:
// 1. Their page gets a ticket with their own credentials, and posts it to /oauth/start.
// 2. That checks the page's origin, and gives this one browser a cookie.
// 3. /oauth/callback needs the cookie. So a link that is forwarded at any point connects nobody.
import { Hono } from 'hono'
import { deleteCookie, getCookie, setCookie } from 'hono/cookie'
import { readTokenKey } from '../config/oauth.ts'
import type { ConnectionTicket } from '../protocol/connections.ts'
import { reporter } from '../run/report.ts'
import { register } from '../storage/accounts.ts'
import { callConnections, eraseConnections } from '../storage/connection-store.ts'
import type { Subject } from '../storage/objects.ts'
import { clientMetadataOf, type OwnUrls } from '../tools/mcp/oauth/consent.ts'
import { ATTEMPT_MS, type AttemptOutcome } from '../tools/mcp/oauth/user-connection.ts'
import { ignore } from '../util/async.ts'
import { seal, unseal } from '../util/seal.ts'
import { readText } from '../util/stream.ts'
import type { AppContext, AppEnv } from './context.ts'
import { confirmPage, forwardPage, outcomePage, refusedPage } from './oauth-pages.ts'

const MAX_FORM_BYTES = 8192

/** An attempt to connect, as a ticket and then a cookie carry it. Both are sealed. */
interface Attempt {
  /** Of the object with the user's connections. */
  name: string
  /** Absent with `AUTH=none`. */
  subject: Subject | undefined
  server: string
  serverKey: string
  state: string
}

/** The routes under `/oauth`. They are pages for a popup, or read by an issuer, so none has CORS. */
export const oauthRoutes = new Hono<AppEnv>()
  .get('/client.json', (c) => {
    const own = ownUrlsOf(c)
    const document = { ...clientMetadataOf(own), token_endpoint_auth_method: 'none' }
    return c.json({ client_id: own.client, ...document }, 200, { 'Cache-Control': 'max-age=3600' })
  })
  .post('/start', start)
  .get('/callback', callback)

export function ownUrlsOf(c: AppContext): OwnUrls {
  return { callback: urlOf(c, 'callback'), client: urlOf(c, 'client.json') }
}

export async function issueTicket(c: AppContext, attempt: Attempt): Promise<ConnectionTicket> {
  return { url: urlOf(c, 'start'), ticket: await seal(attempt, keyOf(c), 'ticket') }
}

async function start(c: AppContext): Promise<Response> {
  const { config } = c.var
  const form = await readText(c.req.raw.body, MAX_FORM_BYTES).catch(ignore)
  const origin = c.req.header('Origin') ?? 'null'
  const isTrusted = origin === new URL(c.req.url).origin || config.origins().includes(origin)
  if (!isTrusted && (origin === 'null' || !config.origins().includes('*'))) return refusedPage(c)

  const ticket = new URLSearchParams(form).get('ticket')
  const attempt = ticket && (await unseal<Attempt>(ticket, keyOf(c), 'ticket'))
  if (!attempt) return outcomePage(c, 'unknown')
  const { name, server, serverKey, state } = attempt
  const url = await callConnections(config, name, (all) => all.open(serverKey, state))
  if (!url) return outcomePage(c, 'unknown')

  const options = { ...cookieOptions(c), maxAge: ATTEMPT_MS / 1000 }
  setCookie(c, cookieName(state), await seal(attempt, keyOf(c), 'cookie'), options)
  // With ALLOWED_ORIGINS of "*" any page can get this far, so the user is told which one has.
  return isTrusted ? forwardPage(c, server, url) : confirmPage(c, server, url, origin)
}

async function callback(c: AppContext): Promise<Response> {
  const { state = '', code, iss, error } = c.req.query()
  const options = cookieOptions(c)
  const cookie = /^[\w-]+$/.test(state) && getCookie(c, cookieName(state), options.prefix)
  const attempt = cookie && (await unseal<Attempt>(cookie, keyOf(c), 'cookie'))
  if (!attempt || attempt.state !== state) return outcomePage(c, 'unknown')
  deleteCookie(c, cookieName(state), options)

  const outcome = await finish(c, attempt, { code, iss, error }).catch((failure: unknown) => {
    reporter(c.var.config, c.executionCtx)(failure)
    return 'failed' as const
  })
  return outcomePage(c, outcome, attempt.server)
}

async function finish(
  c: AppContext,
  { name, subject, serverKey, state }: Attempt,
  answer: { code?: string; iss?: string; error?: string },
): Promise<AttemptOutcome> {
  const { config } = c.var
  // Before, so that no token is ever stored where an erasure would not look. After, in case one came between.
  const isErased = async () =>
    subject && !(await register(config, subject, { kind: 'connections', name }))
  const outcome =
    !(await isErased()) &&
    (await callConnections(config, name, (all) => all.finish(serverKey, { state, ...answer })))
  if (outcome !== 'connected') return outcome || 'unknown'
  if (!(await isErased())) return outcome
  await eraseConnections(config, name)
  return 'unknown'
}

/** Each attempt has its own, so that two popups do not undo each other. */
function cookieName(state: string): string {
  return `backchannel-connect-${state}`
}

/** The `__Host-` prefix keeps a sibling subdomain from planting one. It needs HTTPS. */
function cookieOptions(c: AppContext) {
  const prefix = c.req.url.startsWith('https:') ? ('host' as const) : undefined
  return { prefix, path: '/', httpOnly: true, sameSite: 'Lax' } as const
}

function urlOf(c: AppContext, page: string): string {
  return new URL(`/oauth/${page}`, c.req.url).href
}

function keyOf(c: AppContext): string {
  return readTokenKey(c.var.config.env)
}
