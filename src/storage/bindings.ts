import type { Config } from '../config/config.ts'
import { invalidSetting } from '../config/parse.ts'
import { busy } from '../util/memory.ts'
import type { Objects, Remote } from './objects.ts'

const RETRY_DELAYS_MS = [50, 300, 1000]

/** Names the Durable Object of an owner, or of one of their threads. No other owner can name it. */
export interface Address {
  owner: string
  threadId?: string
}

/** What the runtime adds to an error that comes from it, and not from the object's code. */
interface RuntimeFlags {
  retryable?: boolean
  durableObjectReset?: boolean
  overloaded?: boolean
}

/**
 * Calls a Durable Object, and tries again if it was reset, as in a deploy. So `call` must be safe
 * to repeat. Throws `busy` if the object stays out of reach.
 */
export async function callObject<Binding extends keyof Objects, Result>(
  config: Config,
  binding: Binding,
  { owner, threadId = '' }: Address,
  call: (stub: Remote<Objects[Binding]>) => Result,
): Promise<Awaited<Result>> {
  const namespace = namespaceOf(config, binding)
  for (let tries = 0; ; tries++) {
    try {
      // A new stub each time, as one that has failed stays broken.
      const stub: unknown = namespace.getByName(`${owner}/${threadId}`)
      return await call(stub as Remote<Objects[Binding]>)
    } catch (error) {
      const { retryable, durableObjectReset, overloaded }: RuntimeFlags = Object(error)
      if (!retryable && !durableObjectReset && !overloaded) throw error
      const delay = RETRY_DELAYS_MS[tries]
      if (overloaded || delay === undefined) throw busy()
      await scheduler.wait(delay)
    }
  }
}

function namespaceOf(config: Config, binding: keyof Objects) {
  const namespace = config.env[binding] as DurableObjectNamespace | undefined
  if (typeof namespace?.getByName !== 'function')
    throw invalidSetting(binding, 'is not bound; add the Durable Objects to wrangler.toml')
  const jurisdiction = config.jurisdiction()
  try {
    return jurisdiction ? namespace.jurisdiction(jurisdiction) : namespace
  } catch {
    throw invalidSetting('JURISDICTION', 'is not supported here; unset it for local development')
  }
}
