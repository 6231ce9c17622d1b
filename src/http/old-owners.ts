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
  const others = Object.entries(auth.pin).filter(([field]) => field !== auth.tenant)
  if (others.some(([, claim]) => claim !== 'sub')) return []
  const pins = Object.fromEntries(others.map(([field]) => [field, userId]))
  if (auth.tenant === undefined) return tenant === undefined ? [pins] : []
  if (tenant === undefined) return []
  // Tenants compare as text, but a token may have had a number.
  const values = `${Number(tenant)}` === tenant ? [tenant, Number(tenant)] : [tenant]
  return values.map((value) => ({ ...pins, [auth.tenant!]: value }))
}
