import type { Pause, PauseStore } from '../run/pause.ts'
import { register } from '../storage/accounts.ts'
import { callObject } from '../storage/bindings.ts'
import type { Remote, Subject } from '../storage/objects.ts'
import { RunError } from '../util/errors.ts'
import type { AppContext } from './context.ts'
import { ownerOf } from './identity.ts'

/** The pauses of a chat on `/agent`. A run that neither pauses nor answers touches no storage. */
export function remotePauses(
  c: AppContext,
  threadId: string,
  subject: Subject | undefined,
): PauseStore {
  const { config, caller } = c.var
  const withPauses = async <T>(use: (pauses: Remote<PauseStore>) => Promise<T>): Promise<T> =>
    callObject(config, 'PAUSES', { owner: await ownerOf(caller), threadId }, use)
  const take = (id: string) => withPauses((pauses) => pauses.take(id))

  async function save(pause: Pause): Promise<void> {
    await withPauses((pauses) => pauses.save(pause))
    // With no ADMIN_KEY no one can ask for an erasure, and a pause is gone within the hour.
    if (!subject?.named) return
    const place = { name: await ownerOf(caller), threadId, expiresAt: pause.expiresAt }
    if (await register(config, subject, { kind: 'pauses', ...place })) return
    await take(pause.id)
    throw new RunError('run_interrupted', 'Your data was erased during this run.')
  }

  // Callers with no user and no key share one owner, and a model's call ids can be guessed.
  // The random id of the message is then the only proof that a pause is the caller's.
  const isAnonymous = !caller.user && !caller.clientKey
  return {
    save,
    take,
    find: (id) => withPauses((pauses) => pauses.find(id)),
    takeAbandoned: ({ messageId, toolCallIds }) =>
      withPauses((pauses) =>
        pauses.takeAbandoned({ messageId, toolCallIds: isAnonymous ? [] : toolCallIds }),
      ),
  }
}
