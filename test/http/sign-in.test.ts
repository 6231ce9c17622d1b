import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { unstable_readConfig as readConfig } from 'wrangler'
import { claimOf } from '../../src/http/claims.ts'
import { complaint } from '../config/read.ts'
import { startStack, steps } from '../support/index.ts'
import { bearer, createKey, expectRefusal, startIssuer } from './tokens.ts'

const PAGE = readFileSync(new URL('../../docs/sign-in.md', import.meta.url), 'utf8')
const key = await createKey('RS256', 'k1')
const issuer = await startIssuer([key])
const ENTRA = 'https://login.microsoftonline.com'

/** A token as each provider issues it, and changes that make it one for someone else. */
const PROVIDERS = {
  Auth0: [
    {
      iss: 'https://example.us.auth0.com/',
      sub: 'auth0|1',
      aud: ['https://assistant.example.com', 'https://example.us.auth0.com/userinfo'],
      azp: 'spa',
      org_id: 'acme',
    },
    { aud: 'spa' },
  ],
  Clerk: [
    {
      iss: 'https://clerk.example.com',
      azp: 'https://app.example.com',
      sid: 'sess_1',
      v: 2,
      o: { id: 'acme', rol: 'admin', slg: 'a' },
    },
    { azp: 'https://other.example.com' },
    { azp: undefined },
  ],
  Supabase: [
    {
      iss: 'https://example.supabase.co/auth/v1',
      aud: 'authenticated',
      role: 'authenticated',
      is_anonymous: false,
      app_metadata: { provider: 'email', tenant_id: 'acme' },
      user_metadata: { tenant_id: 'other' },
    },
    { is_anonymous: true },
    { sub: undefined, role: 'anon' },
  ],
  'Amazon Cognito': [
    {
      iss: 'https://cognito-idp.us-west-2.amazonaws.com/us-west-2_example',
      token_use: 'access',
      client_id: 'your-app-client-id',
      tenant_id: 'acme',
    },
    { client_id: 'other' },
    { token_use: 'id' },
  ],
  'Microsoft Entra': [
    {
      iss: `${ENTRA}/acme/v2.0`,
      aud: 'your-api-client-id',
      tid: 'acme',
      scp: 'profile chat',
      ver: '2.0',
    },
    { tid: 'other' },
    { scp: 'chat.other' },
    { scp: undefined, roles: ['chat'] },
  ],
  Firebase: [
    {
      iss: 'https://securetoken.google.com/your-project',
      aud: 'your-project',
      firebase: { sign_in_provider: 'password', tenant: 'acme' },
    },
    { aud: 'other-project' },
  ],
  'Cloudflare Access': [
    {
      iss: 'https://example.cloudflareaccess.com',
      aud: ['your-application-aud-tag'],
      type: 'app',
      custom: { tenant_id: 'acme' },
    },
    { aud: ['other'] },
    { sub: '', common_name: 'service.access' },
  ],
}

function recipeOf(provider) {
  const folder = mkdtempSync(join(tmpdir(), 'backchannel-'))
  const config = join(folder, 'wrangler.toml')
  writeFileSync(config, PAGE.split(`## ${provider}\n`)[1].match(/```toml([^`]*)/)[1])
  const { AUTH } = readConfig({ config }).vars
  rmSync(folder, { recursive: true })
  return AUTH
}

test.each(Object.entries(PROVIDERS))(
  "the docs' recipe for %s pins the tenant, and refuses others' tokens",
  async (provider, [claims, ...changes]) => {
    const AUTH = { ...recipeOf(provider), jwksUrl: issuer.url }
    const stack = await startStack({
      vars: { AUTH },
      servers: { crm: { tools: { find: {} } } },
      script: steps({ call: 'crm__find' }),
    })
    const as = async (change) => {
      const token = await key.sign({ ...claims, ...change })
      return {
        headers: AUTH.header ? { [AUTH.header]: token, ...bearer('unrelated') } : bearer(token),
      }
    }

    expect((await stack.run({ route: 'threads', ...(await as({})) })).ending).toBe('success')
    expect(stack.servers.crm.calls).toMatchObject([{ metadata: { tenantId: 'acme' } }])
    for (const change of [...changes, { iss: 'https://other.test' }]) {
      await expectRefusal(stack, await as(change), { status: 401 })
    }
    if (provider !== 'Microsoft Entra') {
      const [claim] = AUTH.pin.tenantId.split('.')
      await expectRefusal(stack, await as({ [claim]: { id: [], tenant: {}, tenant_id: '' } }), {
        code: 'pin_missing',
      })
    }
  },
)

test.each([
  ['a.b', { 'a.b': 1, a: { b: 2 } }, 1],
  ['https://example.com/org.id', { 'https://example.com/org': { id: 3 } }, 3],
  ['a.length', { a: 'text' }, undefined],
  ['a.constructor', { a: {} }, undefined],
])('the claim %s of %j is %j', (path, claims, value) => {
  expect(claimOf(claims, path)).toBe(value)
})

test.each([
  [
    { pin: { tenantId: 'org_id' }, tenant: 'org_id' },
    'AUTH.tenant must be one of the fields in "pin"',
  ],
  [{ claims: { azp: [] } }, 'AUTH.claims.azp is invalid'],
  [{ header: 'Two words' }, 'AUTH.header is invalid'],
])('AUTH with %j is refused', async (keys, start) => {
  expect((await complaint({ AUTH: { secret: 'hunter', ...keys } })).slice(0, start.length)).toBe(
    start,
  )
})
