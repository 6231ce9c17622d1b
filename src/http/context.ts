import type { Context } from 'hono'
import type { Config } from '../config/config.ts'
import type { MemoryLease } from '../util/memory.ts'
import type { Caller } from './identity.ts'

/** What the guards set for the routes behind them. */
export interface AppEnv {
  Bindings: object
  Variables: { config: Config; caller: Caller; memory: MemoryLease }
}

export type AppContext = Context<AppEnv>
