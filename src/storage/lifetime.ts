import type { Config } from '../config/config.ts'
import type { SessionStore } from '../run/sessions.ts'
import type { RunState } from './run-state.ts'

/** Wakes the object after a restart, and keeps it alive past the 15 minutes that pending I/O does. */
const HEARTBEAT_MS = 30_000
const DAY_MS = 86_400_000

/** How long an idle thread is kept. `undefined` for ever. */
export function retentionMs(config: Config): number | undefined {
  const { retentionDays } = config.limits()
  return retentionDays && Math.ceil(retentionDays * DAY_MS)
}

/** When a thread is due to be erased. `Infinity` while a run is live, or with no retention. */
export function expiryOf({ ending, activeAt }: RunState, config: Config): number {
  return ending ? activeAt + (retentionMs(config) ?? Infinity) : Infinity
}

/** A thread has one alarm: a heartbeat while a run is live, then a session's expiry or its own. */
export function alarmTime(state: RunState, sessions: SessionStore, config: Config): number {
  if (!state.ending) return Date.now() + HEARTBEAT_MS
  return Math.min(expiryOf(state, config), ...sessions.load().map(({ expiresAt }) => expiresAt))
}
