import type { Config } from '../config/config.ts'
import { invalidSetting } from '../config/parse.ts'
import type { Pauses } from './pauses.ts'
import type { ThreadList } from './thread-list.ts'

interface Objects {
  THREADS: undefined
  THREAD_LISTS: ThreadList
  PAUSES: Pauses
}

/** The Durable Object of an owner, or of one of their threads. No other owner can name it. */
export function objectOf<Binding extends keyof Objects>(
  { env }: Config,
  binding: Binding,
  owner: string,
  threadId = '',
): DurableObjectStub<Objects[Binding]> {
  const namespace = env[binding] as DurableObjectNamespace<Objects[Binding]> | undefined
  if (typeof namespace?.getByName !== 'function')
    throw invalidSetting(binding, 'is not bound; add the Durable Objects to wrangler.toml')
  return namespace.getByName(`${owner}/${threadId}`)
}
