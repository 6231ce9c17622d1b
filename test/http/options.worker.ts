import { createApp } from '../../src/index.ts'

const pinning = (pinned) => ({ id: 'odd', pinned })

/** What `authenticate` does for the `X-User` header. Any other name is a tenant. */
const ODD_USERS = {
  null: () => null,
  undefined: () => undefined,
  false: () => false,
  true: () => true,
  text: () => 'user-1',
  'a numeric id': () => ({ id: 7 }),
  'an empty id': () => ({ id: '' }),
  'a Response': () => new Response('No', { status: 401 }),
  'pins in a Map': () => pinning(new Map([['tenant', 'a']])),
  'a tenant that is not pinned': () => ({ ...pinning({ org: 'a' }), tenant: 'b' }),
  'a badly named pin': () => pinning({ 'tenant id': 'a' }),
  'an undefined pin': () => pinning({ tenant: undefined }),
  'a NaN pin': () => pinning({ tenant: NaN }),
  'a function as a pin': () => pinning({ tenant: () => 'a' }),
  'a promise as a pin': () => pinning({ tenant: Promise.resolve('a') }),
  'a Set in a pin': () => pinning({ tenant: [new Set('a')] }),
  'a user after reading the body': (request) => request.text().then(() => ({ id: 'odd' })),
  'an Error': () => Promise.reject(new Error('private words')),
  'a string': () => Promise.reject('private words'),
}

const app = createApp<Record<string, string>>({
  authenticate(request) {
    const name = request.headers.get('x-user')
    if (name in ODD_USERS) return ODD_USERS[name](request)
    return { id: 'user-1', pinned: { tenant: name }, claims: { plan: `plan of ${name}` } }
  },
  async systemPrompt({ user }) {
    if (user.pinned.tenant === 'promptless') throw new Error('private words')
    return `Serve the ${user.claims.plan}.`
  },
  model: ({ user: { pinned }, env }) => ({
    name: `model-${pinned.tenant}`,
    baseUrl: env.MODEL_BASE_URL,
    apiKey: `key-${pinned.tenant}`,
  }),
  mcpServers: async ({ user: { pinned }, env }) => ({
    crm: {
      url: pinned.tenant === 'misconfigured' ? 'private words' : env.MCP_SERVERS.crm.url,
      headers: { 'X-Tenant': pinned.tenant },
      toolsTtlSeconds: 60,
    },
  }),
  requestMeta: ({ args }) => args.meta,
  onError(error, { env }) {
    if (env.ON_ERROR_THROWS) throw error
    console.log(`onError ${error.message}`)
  },
})

export default app
export const { Thread, ThreadList, Pauses } = app
