import type { Config } from '../config/config.ts'
import type { User } from '../config/options.ts'
import { hasExpired, type SessionStore } from '../tools/sessions.ts'
import { endSavedSessions } from '../tools/sources.ts'
import { reportError } from './report.ts'

export type { SavedSession, SessionStore } from '../tools/sessions.ts'

/**
 * Forgets a thread's sessions, or just its idle ones, and tells their servers. The store is read
 * and written before this returns. Never rejects.
 *
 * If `which` has no `user` key, a server that depends on the user cannot be reached. It is left to end the
 * session by its own timeout.
 */
export async function endSessions(
  store: SessionStore,
  config: Config,
  which: { idleOnly?: boolean; user?: User; userToken?: string },
): Promise<void> {
  try {
    const all = store.load()
    const ended = which.idleOnly ? all.filter(hasExpired) : all
    if (ended.length === 0) return
    store.save(all.filter((session) => !ended.includes(session)))
    if (!('user' in which) && typeof config.options.mcpServers === 'function') return
    const { servers } = await config.settingsFor(which.user)
    await endSavedSessions(ended, servers, { userToken: which.userToken })
  } catch (error) {
    await reportError(error, config)
  }
}
