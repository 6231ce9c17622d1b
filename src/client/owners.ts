import { ChatError, ignore, isTokenRefused, messageOf, toChatError } from './errors.ts'
import { fingerprintOf, plainlyDiffer, readClaims } from './tokens.ts'
import type { TokenSource } from './types.ts'

/** Whom chats belong to: a user with their pinned values, such as a tenant. */
export interface Owner {
  /** The service's id for them. Absent until it has said whose their token is. */
  id?: string
  /** That of their latest token. It is empty for the guest, who has no token. */
  fingerprint?: string
  /** The token that may be used for their chats without asking the service first. */
  token?: string
}

/** What the tracker needs from the client. */
export interface OwnersHost {
  tokenSource(): TokenSource
  /** The service's id for the owner that a token names. */
  askOwner(token: string): Promise<string>
  /** The page is to show another owner's chats. */
  onSwitch(previous: Owner): void
  /** What was typed under `from` belongs to `to`. */
  onHandOver(from: Owner, to: Owner): void
  /** The service has said whose a token is. */
  onConfirmed(owner: Required<Owner>): void
  /** The token could not be read or checked. */
  onTokenError(error: ChatError): void
  /** A token has come that may mend what the last one failed at. */
  onNewToken(lastError?: ChatError): void
}

/** Tracks whose token the page has. */
export type Owners = ReturnType<typeof createOwners>

/**
 * Keeps one owner's chats from ever meeting another's token. Only the service knows which claims
 * are pinned, so it is asked about each new token.
 *
 * @param known The last owner that this browser saw, if any.
 * @param signal Aborts on sign-out, after which no answer counts.
 */
export function createOwners(host: OwnersHost, known: Owner | undefined, signal: AbortSignal) {
  const guest: Owner = { fingerprint: '', token: '' }
  let owners = known ? [guest, known] : [guest]
  const asking = new Map<string, Promise<Owner>>()
  let current = guest
  /** The token under which the chats were last shown. */
  let currentToken = ''
  /** The latest owner who was signed in. What is typed while the token is missing is theirs. */
  let lastSignedIn = known
  let lastError: ChatError | undefined
  /** The latest token that was read, by the order in which they were asked for. */
  let newest = { ticket: 0, fingerprint: '' }
  let tickets = 0

  function add(owner: Owner): Owner {
    owners.unshift(owner)
    return owner
  }

  /** Whose a token seems to be. An unknown one gets a stand-in, with no chats but an empty one. */
  function guess(token: string): Owner {
    const fingerprint = fingerprintOf(token)
    return owners.find((owner) => owner.fingerprint === fingerprint) ?? add({ fingerprint })
  }

  function switchTo(owner: Owner) {
    const previous = current
    if (owner === previous) return
    current = owner
    host.onSwitch(previous)
    if (previous === guest) host.onHandOver(guest, lastSignedIn ?? owner)
  }

  function replace(standIn: Owner, owner: Owner) {
    owners = owners.filter((other) => other !== standIn)
    host.onHandOver(standIn, owner)
    if (current === standIn) switchTo(owner)
  }

  /** Asks the service whose a token is. Requests at the same time share one question. */
  function confirm(token: string): Promise<Owner> {
    const answer =
      asking.get(token) ??
      host
        .askOwner(token)
        .finally(() => asking.delete(token))
        .then((id) => record(token, id))
    asking.set(token, answer)
    return answer
  }

  function record(token: string, id: string): Owner {
    signal.throwIfAborted()
    const guessed = guess(token)
    const hasChats = !guessed.id && guessed.token
    const owner = owners.find((other) => other.id === id) ?? (hasChats ? guessed : add({}))
    const confirmed = Object.assign(owner, { id, token, fingerprint: fingerprintOf(token) })
    if (owner !== guessed && guessed.id) guessed.fingerprint = undefined
    else if (owner !== guessed) replace(guessed, owner)
    host.onConfirmed(confirmed)
    return owner
  }

  /** The page's first token is used unasked. Its chats are the new token's too, if they share an owner. */
  async function confirmAfterFirst(token: string): Promise<Owner> {
    const first = owners.find((owner) => owner.token && !owner.id && owner !== guess(token))
    const firstToken = first?.token
    if (!firstToken) return confirm(token)
    await confirm(firstToken).catch((thrown: unknown) => {
      if (!isTokenRefused(toChatError(thrown))) throw thrown
    })
    const owner = await confirm(token)
    if (first.id) return owner
    first.token = undefined
    // A refused JWT names somebody, who may not be this owner. Any other refused token names nobody.
    if (!readClaims(firstToken)) host.onHandOver(first, owner)
    return owner
  }

  /** Reads the token, shows its owner's chats, and resolves to both. */
  async function identify(): Promise<{ owner: Owner; token: string }> {
    const ticket = ++tickets
    const source = host.tokenSource()
    const token = (typeof source === 'function' ? await ask(source) : source) ?? ''
    signal.throwIfAborted()
    const fingerprint = fingerprintOf(token)
    if (ticket > newest.ticket) newest = { ticket, fingerprint }
    const isNewest = () => !signal.aborted && newest.fingerprint === fingerprint

    let owner = guess(token)
    // With nobody else to be, there is nothing to ask before the first request.
    if (owners.every((other) => other === owner || other === guest)) owner.token ??= token
    if (owner.token !== token) {
      // After a refusal the guest stays in view, with what was typed, until a token proves good.
      const isRefused = current === guest && lastError
      if (isNewest() && !isRefused && plainlyDiffer(currentToken, token)) switchTo(owner)
      try {
        owner = await confirmAfterFirst(token)
      } catch (thrown) {
        if (isNewest()) hide(owner, toChatError(thrown))
        throw thrown
      }
    }
    if (isNewest()) accept(owner, token)
    return { owner, token }
  }

  function accept(owner: Owner, token: string) {
    const [error, isNew] = [lastError, token !== currentToken]
    currentToken = token
    lastError = undefined
    switchTo(owner)
    if (token) lastSignedIn = owner
    if (isNew || error) host.onNewToken(error)
  }

  /** A renewal keeps its owner's chat in view. Any other token that cannot be checked hides it. */
  function hide(guessed: Owner, error: ChatError) {
    const isNobody = isTokenRefused(error) && !guessed.id && !guessed.token
    if (isNobody) replace(guessed, guest)
    switchTo(isNobody ? guest : guessed)
    fail(error)
  }

  function fail(error: ChatError) {
    host.onTokenError((lastError = error))
  }

  async function ask(source: Extract<TokenSource, () => unknown>) {
    try {
      return await source()
    } catch (thrown) {
      const error = new ChatError('token_failed', messageOf(thrown))
      if (!signal.aborted && source === host.tokenSource()) fail(error)
      throw error
    }
  }

  return {
    identify,
    guest,
    current: () => current,
    /** Whether the latest token could not be read or checked. */
    hasFailed: () => !!lastError,
    /** Asks whose the first token is while it is still valid. Nothing waits for the answer. */
    learn() {
      if (current.token && !current.id && !signal.aborted) confirm(current.token).catch(ignore)
    },
  }
}
