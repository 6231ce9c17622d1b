import { createApp } from '../../src/index.ts'

/** `X-User` is `<id>` or `<id>@<tenant>`. */
const app = createApp({
  authenticate(request) {
    const [id, tenant] = request.headers.get('x-user').split('@')
    return tenant ? { id, tenant, pinned: { tenant } } : { id }
  },
  budgets: async ({ user }) => (user.tenant === 'paying' ? undefined : { tenantTokensPerDay: 0 }),
  adminKey: 'an-admin-key-that-is-long-enough',
})

export default app
export const { Thread, ThreadList, Pauses } = app
