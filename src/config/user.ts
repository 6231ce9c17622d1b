import type { Metadata } from '../metadata/index.ts'

/** Who is calling. It crosses to Durable Objects as JSON. */
export interface User {
  /** Names the user among all of one issuer. Their threads belong to it. */
  id: string
  /** Metadata fields that neither the browser nor a hook can change. */
  pinned?: Metadata
  /** The user's tenant, for budgets, export and erasure. It must be one of the pins' values. */
  tenant?: string
  /** The verified token's payload, or whatever `authenticate` wants to pass on. */
  claims?: Record<string, unknown>
}

/** What every function among the options is told. */
export interface UserContext<Env> {
  /** `undefined` with `AUTH=none`. */
  user: User | undefined
  /** The Worker's variables, secrets and bindings. */
  env: Env
}
