import assert from 'node:assert/strict'

export const ACCESS_TOKEN = 'bench-token'

/** The least that an issuer can be, by path. It shares the servers' origin, and consents at once. */
export const ISSUER_ROUTES: Record<string, (request: Request) => Promise<Response>> = {
  async '/.well-known/oauth-protected-resource'({ url }) {
    const { origin } = new URL(url)
    return Response.json({ resource: origin, authorization_servers: [origin] })
  },
  async '/.well-known/oauth-authorization-server'({ url }) {
    const { origin } = new URL(url)
    return Response.json({
      issuer: origin,
      authorization_endpoint: `${origin}/authorize`,
      token_endpoint: `${origin}/token`,
      response_types_supported: ['code'],
    })
  },
  '/token': async () =>
    Response.json({ access_token: ACCESS_TOKEN, token_type: 'Bearer', expires_in: 86_400 }),
}

/** Connects a caller's account at one server, as their popup would. */
export async function connectAccount(workerUrl: string, headers: HeadersInit, server: string) {
  const issued = await fetch(`${workerUrl}/connections/${server}`, { method: 'POST', headers })
  const { url, ticket } = await issued.json()
  const body = new URLSearchParams({ ticket })
  const page = await fetch(url, { method: 'POST', headers: { origin: workerUrl }, body })
  const cookie = page.headers.getSetCookie()[0]!.split(';')[0]!
  const state = /state=([\w-]+)/.exec(await page.text())![1]
  const callback = `${workerUrl}/oauth/callback?code=any&state=${state}`
  assert.match(await (await fetch(callback, { headers: { cookie } })).text(), /is connected/)
}
