import type { Config } from '../config/config.ts'
import type { RunState } from './store.ts'

/** Wakes the object after a restart, and keeps it past the 15 minutes that pending I/O does. */
const HEARTBEAT_MS = 30_000
const DAY_MS = 86_400_000

/** When an idle thread is due to be erased, if ever. */
export function expiryOf(state: RunState, config: Config): number | undefined {
  const { retentionDays } = config.limits()
  return retentionDays && Math.ceil(state.activeAt + retentionDays * DAY_MS)
}

/** A thread has one alarm: a heartbeat while a run is live, and then its expiry. */
export function setAlarm(storage: DurableObjectStorage, state: RunState, config: Config): void {
  const time = state.ending ? expiryOf(state, config) : Date.now() + HEARTBEAT_MS
  void (time ? storage.setAlarm(time) : storage.deleteAlarm())
}
