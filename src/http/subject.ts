import type { Subject } from '../storage/objects.ts'
import type { AppContext } from './context.ts'

/** The caller, as their accounts know them. `undefined` with `AUTH=none`. */
export function subjectOf(c: AppContext): Subject | undefined {
  const { user } = c.var.caller
  const named = c.var.config.adminKey() !== undefined
  return user && { userId: user.id, tenant: user.tenant, since: Date.now(), named }
}
