// Version 1 had no accounts, so its threads can be found only by working out their owner's digest.
import type { Config } from '../config/config.ts'
import type { Metadata } from '../metadata/index.ts'
import { callObject } from '../storage/bindings.ts'
import { ownerOf } from './identity.ts'

/** Makes a user's old threads findable, if the tenant and the user are all that was pinned. */
export async function registerOldOwners(
  config: Config,
  userId: string,
  tenant: string | undefined,
) {
  const auth = config.options.authenticate ? undefined : config.auth()
  if (auth === 'none') return
  const subject = { userId, tenant, since: Date.now(), named: true }
  for (const pinned of possiblePins(auth ?? { pin: {} }, userId, tenant)) {
    for (const issuer of [auth?.issuer ?? [], undefined].flat()) {
      const owner = await ownerOf({ user: { id: userId, pinned }, issuer, token: undefined })
      await callObject(config, 'THREAD_LISTS', { owner }, (list) => list.visit({ owner, subject }))
    }
  }
}

function possiblePins(
  auth: { pin: Record<string, string>; tenant?: string },
  userId: string,
  tenant: string | undefined,
): Metadata[] {
  if ((auth.tenant === undefined) !== (tenant === undefined)) return []
  // Any claim may hold the user's id, as Firebase's `user_id` does. A wrong guess finds nothing.
  const others = Object.keys(auth.pin).filter((field) => field !== auth.tenant)
  const users = others.length > 0 ? possibleValues(userId) : [userId]
  return users.flatMap((user) => {
    const pins = Object.fromEntries(others.map((field) => [field, user]))
    if (tenant === undefined) return [pins]
    return possibleValues(tenant).map((value) => ({ ...pins, [auth.tenant!]: value }))
  })
}

/** A query gives text, where a token may have had a number. */
function possibleValues(text: string): (string | number)[] {
  return `${Number(text)}` === text ? [text, Number(text)] : [text]
}
