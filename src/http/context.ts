import type { Context } from 'hono'
import type { Config } from '../config/config.ts'
import type { Caller } from './identity.ts'

export interface AppEnv {
  Bindings: object
  Variables: { config: Config; caller: Caller }
}

export type AppContext = Context<AppEnv>
