// An MCP server that each user signs in to, as a hosted one would be: the official SDK behind
// Cloudflare's OAuth provider. Its sign-in page asks for no password, so keep it on loopback.
import { OAuthProvider, type OAuthHelpers } from '@cloudflare/workers-oauth-provider'
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server'

const NOTES: Record<string, string[]> = {
  Alice: ['Ask Northwind for their latest penetration test', 'Renewal is due in March'],
  Bob: ['Check where the backups are kept'],
}

interface Env {
  OAUTH_PROVIDER: OAuthHelpers
}

function serveNotes(request: Request, _env: Env, ctx: ExecutionContext): Promise<Response> {
  const { user } = ctx.props as { user: string }
  return createMcpHandler(() => {
    const server = new McpServer({ name: 'notes', version: '1.0.0' })
    const tool = {
      title: 'Read your notes',
      description: "Returns the user's private notes.",
      annotations: { readOnlyHint: true },
    }
    const text = JSON.stringify({ user, notes: NOTES[user] })
    server.registerTool('list_notes', tool, () => ({ content: [{ type: 'text', text }] }))
    return server
  }).fetch(request)
}

async function signIn(request: Request, { OAUTH_PROVIDER: oauth }: Env): Promise<Response> {
  if (new URL(request.url).pathname !== '/authorize') return new Response(null, { status: 404 })
  if (request.method === 'GET') {
    const { handle, headers } = await oauth.beginConsent(await oauth.parseAuthRequest(request))
    headers.set('Content-Type', 'text/html; charset=utf-8')
    // As many real sign-in pages do, this cuts the popup off from the page that opened it.
    headers.set('Cross-Origin-Opener-Policy', 'same-origin')
    return new Response(consentPage(handle), { headers })
  }

  const form = await request.formData()
  const [handle, user] = [String(form.get('handle')), String(form.get('user'))]
  if (!Object.hasOwn(NOTES, user)) {
    const { headers } = await oauth.denyConsent(request, handle)
    return new Response(null, { status: 302, headers })
  }
  const { request: asked, headers } = await oauth.approveConsent(request, handle)
  const grant = { request: asked, userId: user, scope: asked.scope, metadata: {}, props: { user } }
  headers.set('Location', (await oauth.completeAuthorization(grant)).redirectTo)
  return new Response(null, { status: 302, headers })
}

function consentPage(handle: string): string {
  const buttons = Object.keys(NOTES).map(
    (user) => `<button name="user" value="${user}">Allow as ${user}</button>`,
  )
  return `<!doctype html><html lang="en"><title>Sign in to Notes</title>
    <meta name="viewport" content="width=device-width">
    <body style="font: 1rem/1.5 system-ui; margin: 4rem 2rem">
    <h1>Sign in to Notes</h1><p>The chat wants to read your notes. This is a demo, so pick anyone.</p>
    <form method="post"><input type="hidden" name="handle" value="${handle}">
    ${buttons.join(' ')} <button>Deny</button></form>`
}

export default {
  fetch(request, env, ctx) {
    // Made for each request, as the demo's port is not known before it starts.
    const { origin } = new URL(request.url)
    return new OAuthProvider<Env>({
      apiRoute: '/mcp',
      apiHandler: { fetch: serveNotes },
      defaultHandler: { fetch: signIn },
      authorizeEndpoint: '/authorize',
      tokenEndpoint: '/token',
      clientRegistrationEndpoint: '/register',
      scopesSupported: ['notes:read'],
      requiredScopes: ['notes:read'],
      resourceMetadata: { resource: `${origin}/mcp`, authorization_servers: [origin] },
    }).fetch(request, env, ctx)
  },
} satisfies ExportedHandler<Env>
