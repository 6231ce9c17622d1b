import { inBrowser } from './browser.ts'
import { ChatError, ignore, messageOf, toChatError } from './errors.ts'
import { isRenewal, plainlyDiffer } from './tokens.ts'
import type { ChatOptions } from './types.ts'

export interface OwnerHost {
  options(): ChatOptions
  /** The service's id for the owner that a token names. */
  askOwner(token: string): Promise<string>
  onOtherOwner(): void
  /** The token is new, and the service could not say whose it is. */
  onUnknownOwner(error: ChatError): void
  /** The owner is known again: that very token's, or else one who came after it. */
  onKnownOwner(isThatToken: boolean): void
}

interface Bearer {
  token: string
  owner?: Promise<string>
}

/** Watches the token, so that the chats of one owner never meet the token of another. */
export function createOwnerGuard(host: OwnerHost) {
  /** Whose chats the page holds. */
  let holder: Bearer | undefined
  /** The latest token that differed from the holder's. */
  let newcomer: Bearer | undefined
  /** The first token, since the last known one, that the service could not be asked about. */
  let unknown: string | undefined
  let changes = 0

  function ownerOf(bearer: Bearer): Promise<string> {
    return (bearer.owner ??= host.askOwner(bearer.token).catch((thrown: unknown) => {
      bearer.owner = undefined
      throw thrown
    }))
  }

  async function isSameOwner(before: Bearer, after: Bearer): Promise<boolean> {
    const owner = await ownerOf(after)
    try {
      return owner === (await ownerOf(before))
    } catch (thrown) {
      const { status } = toChatError(thrown)
      if (status !== 401 && status !== 403) throw thrown
      // The old token ran out before the service could be asked, so it never will answer.
      return isRenewal(before.token, after.token)
    }
  }

  /** Resolves to the current token, once the page holds no chats but its owner's. */
  async function identify(): Promise<string> {
    const [source, start] = [host.options().token, holder]
    const isReplaced = () => source !== host.options().token
    const token = (typeof source === 'function' ? await ask(source) : source) ?? ''
    // However late the first token comes, what was written while it was awaited is its owner's.
    if (!start && (!holder || isReplaced())) holder = { token }
    const before = holder as Bearer
    if (isReplaced() || (token !== before.token && before !== start)) return identify()

    if (token !== before.token) {
      const after = newcomer?.token === token ? newcomer : (newcomer = { token })
      const verdict =
        !plainlyDiffer(before.token, token) && (await isSameOwner(before, after).catch(toChatError))
      if (isReplaced() || holder !== before) return identify()
      if (verdict instanceof ChatError) {
        unknown ??= token
        host.onUnknownOwner(verdict)
        throw verdict
      }
      holder = after
      if (!verdict) {
        changes++
        host.onOtherOwner()
      }
    }
    if (unknown) host.onKnownOwner(token === unknown || isRenewal(token, unknown))
    unknown = undefined
    return token
  }

  /** Asks while the token is still valid, for the day that another replaces it. Nothing waits. */
  function learn() {
    if (holder?.token) ownerOf(holder).catch(ignore)
  }

  /** Looks at the token now, so that a change of owner does not wait for the next request. */
  function check() {
    // Rendering on a server asks neither the application nor the service.
    if (inBrowser()) identify().then(learn, ignore)
    else if (holder?.token || typeof host.options().token !== 'function') identify().catch(ignore)
  }

  const forget = () => (holder = newcomer = undefined)
  return { identify, learn, check, forget, changes: () => changes }
}

async function ask<T>(source: () => T | Promise<T>): Promise<T> {
  try {
    return await source()
  } catch (thrown) {
    throw new ChatError('token_failed', messageOf(thrown))
  }
}
