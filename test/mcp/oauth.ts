import assert from 'node:assert/strict'
import { createHash, randomUUID } from 'node:crypto'
import { text } from 'node:stream/consumers'
import { serve } from '../../scripts/serve.ts'
import { closeAfterwards } from '../support/index.ts'

export const resolved = ({ id }) => ({ interruptId: id, status: 'resolved' })

/** Asks for a ticket and posts it, as the widget's popup does. */
export async function openPopup(client, server, origin?: string) {
  const reply = await client.request(`/connections/${server}`, { method: 'POST' })
  assert.equal(reply.status, 200, await reply.clone().text())
  const { url, ticket } = await reply.json()
  const post = (from = origin ?? new URL(url).origin) =>
    fetch(url, {
      method: 'POST',
      headers: from ? { origin: from } : {},
      body: new URLSearchParams({ ticket }),
    })
  return { ticket, post }
}

/** Goes through a popup up to the issuer's answer, and returns the way back with the popup's cookie. */
export async function signIn(client, server, choices = {}) {
  const started = await (await openPopup(client, server)).post()
  const cookie = started.headers.getSetCookie()[0].split(';')[0]
  const page = new URL(/href="([^"]+)"/.exec(await started.text())[1].replaceAll('&amp;', '&'))
  for (const [name, value] of Object.entries(choices)) page.searchParams.set(name, value)
  const callback = (await fetch(page, { redirect: 'manual' })).headers.get('location')
  return { page, callback, cookie, finish: () => fetch(callback, { headers: { cookie } }) }
}

/** The whole way through. Resolves to the last page, or to the refusal of a ticket. */
export async function connectAccount(client, server, choices = {}) {
  const signedIn = await signIn(client, server, choices).catch((error) => {
    if (error.actual === 502) return undefined
    throw error
  })
  return signedIn ? signedIn.finish() : { status: 502 }
}

/**
 * An authorization server whose faults a test can choose. It consents at once, as the `login` in
 * the sign-in page's query, unless that has `deny`. A refresh token works only once.
 */
export async function startIssuer() {
  const codes = new Map()
  const refreshTokens = new Map()
  const accessTokens = new Map()

  function issue(grant) {
    const [access_token, refresh_token] = [`access-${randomUUID()}`, `refresh-${randomUUID()}`]
    accessTokens.set(access_token, grant)
    refreshTokens.set(refresh_token, grant)
    return { access_token, refresh_token, token_type: 'Bearer', expires_in: 3600 }
  }

  function take(map, key) {
    const found = map.get(key)
    map.delete(key)
    return found
  }

  function grantOf(form) {
    if (form.grant_type === 'client_credentials') return { login: 'service', ...form }
    if (form.grant_type === 'refresh_token') return take(refreshTokens, form.refresh_token)
    const grant = take(codes, form.code)
    const challenge = createHash('sha256').update(form.code_verifier).digest('base64url')
    return grant?.code_challenge === challenge && grant.resource === form.resource && grant
  }

  const metadata = () => ({
    issuer: server.url,
    authorization_endpoint: `${server.url}/authorize`,
    token_endpoint: `${server.url}/token`,
    registration_endpoint: `${server.url}/register`,
    revocation_endpoint: `${server.url}/revoke`,
    response_types_supported: ['code'],
    code_challenge_methods_supported: ['S256'],
    authorization_response_iss_parameter_supported: true,
    ...issuer.metadata,
  })

  const routes = {
    '/.well-known/oauth-authorization-server': () => (issuer.isOpenId ? undefined : metadata()),
    '/.well-known/openid-configuration': () => ({
      ...metadata(),
      jwks_uri: `${server.url}/keys`,
      subject_types_supported: ['public'],
      id_token_signing_alg_values_supported: ['RS256'],
    }),
    '/register': (_, body) => ({ ...JSON.parse(body), client_id: randomUUID() }),
    '/token': (form) => {
      const grant = grantOf(form)
      return grant ? issue(grant) : { error: 'invalid_grant' }
    },
    '/revoke': ({ token }) => (refreshTokens.delete(token), accessTokens.delete(token), {}),
  }

  const server = closeAfterwards(
    await serve(async (request, response) => {
      const { pathname, searchParams } = new URL(request.url, server.url)
      const body = await text(request)
      const form = Object.fromEntries(body ? new URLSearchParams(body) : searchParams)
      issuer.requests.push({ path: pathname, form })
      if (issuer.isDown) return void response.writeHead(503).end()
      if (pathname === '/authorize') {
        const code = randomUUID()
        codes.set(code, { login: 'alice', ...form })
        const outcome = form.deny ? { error: 'access_denied' } : { code }
        const query = new URLSearchParams({ ...outcome, state: form.state, iss: server.url })
        return void response.writeHead(302, { location: `${form.redirect_uri}?${query}` }).end()
      }
      const reply = routes[pathname]?.(form, body)
      const status = reply ? (reply.error ? 400 : 200) : 404
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(reply))
    }),
  )

  const issuer = {
    url: server.url,
    requests: [],
    accessTokens,
    refreshTokens,
    /** Replaces fields of its metadata. */
    metadata: {},
    isDown: false,
    /** Whether it publishes only an OpenID configuration. */
    isOpenId: false,
    refreshes: () => issuer.requests.filter(({ form }) => form.grant_type === 'refresh_token'),
    /** Whose account a request's token is for. */
    loginOf: ({ headers }) => accessTokens.get(headers.authorization?.slice(7))?.login,
    /** A `fault` that puts an MCP server behind this issuer. A tool named `admin` needs that scope. */
    guard({ path, headers, body }, response) {
      const resource = `http://${headers.host}/mcp`
      if (path === '/about') {
        const about = { resource, authorization_servers: [server.url] }
        return Boolean(
          response.setHeader('content-type', 'application/json').end(JSON.stringify(about)),
        )
      }
      const grant = accessTokens.get(headers.authorization?.slice(7))
      const refuse = (status, challenge) =>
        Boolean(response.writeHead(status, { 'www-authenticate': `Bearer ${challenge}` }).end())
      if (grant?.resource !== resource)
        return refuse(401, `resource_metadata="http://${headers.host}/about", scope="read"`)
      const lacksScope = body?.params?.name === 'admin' && !grant.scope.includes('admin')
      return lacksScope && refuse(403, 'error="insufficient_scope", scope="admin"')
    },
    reset() {
      issuer.requests.length = 0
      Object.assign(issuer, { metadata: {}, isDown: false, isOpenId: false })
    },
  }
  return issuer
}
