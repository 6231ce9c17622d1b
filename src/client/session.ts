import { createChats, type ChatsHost } from './chats.ts'
import { ChatError, ignore, isTokenRefused } from './errors.ts'
import { callService, type Caller, type RequestOptions, type SendRequest } from './http.ts'
import { shortHash } from './ids.ts'
import { createOwners, type Owner } from './owners.ts'
import { isAnswering } from './state.ts'

/** What a session needs from the client. */
export type SessionHost = Omit<ChatsHost, 'owner' | 'requestAs'>

/** The owners and chats that a client has with one service, until a sign-out. */
export type Session = ReturnType<typeof createSession>

/** Joins the token to the chats: each request is checked, and a new owner gets their own chats. */
export function createSession(host: SessionHost) {
  const { url, storage } = host
  const service = shortHash(url)
  const controller = new AbortController()
  const [id, fingerprint] = storage.recallOwner(service) ?? []
  /** Settles after the latest look at the token. */
  let identifying: Promise<unknown> = Promise.resolve()
  /** The look that the page's new token caused, until it is over. */
  let checking: Promise<Owner | void> | undefined

  const owners = createOwners(
    {
      tokenSource: () => host.options().token,
      askOwner: async (token) => shortHash((await (await call(token, '/owner')).json()).owner),
      onSwitch(previous) {
        chats.suspend(previous)
        chats.show()
      },
      onHandOver: (from, to) => chats.handOver(from, to),
      onConfirmed(owner) {
        storage.keepOwner(service, owner.id, owner.fingerprint)
        chats.rekey(owner)
      },
      onTokenError(error) {
        const chat = chats.current()
        // A run that is under way reports its own failures.
        if (!isAnswering(chat.store.state.phase.name)) chat.set({ error })
      },
      onNewToken(lastError) {
        const chat = chats.current()
        const { error } = chat.store.state
        if (!error || !(error === lastError || isTokenRefused(error))) return
        chat.set({ error: undefined })
        chats.refreshShown()
      },
    },
    id ? { id, fingerprint } : undefined,
    controller.signal,
  )
  const chats = createChats({ ...host, owner: owners.current, requestAs })

  function callerWith(token: string): Caller {
    const clientKey = host.options().persist === false ? undefined : storage.clientKey(service)
    return { url, token, clientKey }
  }

  function call(token: string, path: string, options?: RequestOptions) {
    return callService(callerWith(token), path, options)
  }

  function identify() {
    const result = owners.identify()
    identifying = result.catch(ignore)
    return result
  }

  /** Sends requests only while the token is this owner's. Without an owner, it is whoever's it is. */
  function requestAs(intended?: Owner): SendRequest {
    return async (path, options) => {
      if (host.isDisconnected()) throw new ChatError('disconnected')
      const source = host.options().token
      const { owner, token } = await identify()
      if (owner !== owners.current() || owner !== (intended ?? owner)) {
        const isAction = options?.json ?? options?.method
        // Unless the page has just changed the token itself, the user does not expect this.
        if (intended && isAction && source === host.options().token) explainSwitch(intended)
        throw new ChatError('owner_changed')
      }
      const response = call(token, path, options)
      owners.learn()
      return response
    }
  }

  /** Tells the user why their request was not sent. */
  function explainSwitch(intended: Owner) {
    const place = chats.currentPlace()
    const isSignedOut = owners.current() === owners.guest
    // The guest's draft returns to this owner with their token, so it can stay in view.
    if (isSignedOut) chats.at(place, intended).handOver(chats.at(place))
    const error = isSignedOut
      ? new ChatError('unauthorized', 'The token is missing.', 401)
      : new ChatError('owner_changed', 'The token now names another owner.')
    chats.current().set({ error })
  }

  /** Looks at the token now, so that a change of owner does not wait for the next request. */
  function check() {
    const result = identify()
      .then(({ owner }) => owner, ignore)
      .finally(() => {
        if (checking === result) checking = undefined
        if (host.isConnected()) owners.learn()
      })
    return (checking = result)
  }

  /**
   * Resolves to the token's owner, if the page has given a token that is still to be checked.
   * What the page's code does next is meant for that owner, not for the one who is still shown.
   */
  function pendingOwner() {
    const token = host.options().token ?? ''
    if (token === owners.current().token) return undefined
    return checking ?? (owners.current() === owners.guest ? check() : undefined)
  }

  function close() {
    controller.abort()
    chats.close()
  }

  return {
    owners,
    chats,
    requestAs,
    callerWith,
    identify,
    check,
    pendingOwner,
    close,
    options: host.options,
    isDisconnected: host.isDisconnected,
    /** How often the user has pressed Stop. */
    stops: 0,
    identified: () => identifying,
    isClosed: () => controller.signal.aborted,
  }
}
