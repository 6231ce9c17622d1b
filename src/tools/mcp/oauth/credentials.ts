import { computeScopeUnion, extractWWWAuthenticateParams } from '@modelcontextprotocol/client'
import { LRUCache } from 'lru-cache'
import type { ServerConfig } from '../../../config/servers.ts'
import { ignore } from '../../../util/async.ts'
import type { AccessToken, ConnectionStore, Credentials } from '../access.ts'
import { AuthorizationRequired, TokenError } from '../errors.ts'
import { configuredClient } from './consent.ts'
import { oauthFetch } from './fetch.ts'
import { discoverIssuer } from './issuer.ts'
import { clientCredentialsToken, isDue, type Tokens } from './tokens.ts'

/**
 * The grant that each user was last seen to have, by store and URL. With it a run can take its
 * tool list from the cache while the token is still on its way. No request is sent without one.
 */
const lastGrants = new LRUCache<string, string>({ max: 5000, ttl: 10 * 60 * 1000 })
const serviceTokens = new LRUCache<string, Tokens & { scope?: string }>({ max: 100 })

/** Makes this isolate's next run wait to hear whether the user is connected. */
export function forgetGrants(storeName: string): void {
  const keys = Array.from(lastGrants.keys()).filter((key) => key.startsWith(storeName))
  for (const key of keys) lastGrants.delete(key)
}

/** For `auth: "oauth"`: the token of the account that the caller has connected. */
export class UserCredentials implements Credentials {
  readonly #server: ServerConfig
  readonly #store: ConnectionStore | undefined
  #current: Promise<AccessToken | undefined> | undefined

  constructor(server: ServerConfig, store: ConnectionStore | undefined) {
    this.#server = server
    this.#store = store
  }

  async identity(): Promise<string | undefined> {
    if (!this.#store) return undefined
    const known = lastGrants.get(await this.#key())
    const loading = this.#load()
    if (!known) return (await loading)?.grantId
    loading.catch(ignore)
    return known
  }

  async token(): Promise<string> {
    const token = await this.#load()
    if (!token) throw new AuthorizationRequired()
    return token.value
  }

  async onChallenge(response: Response, rejected: string, isRetry: boolean): Promise<boolean> {
    const { error, scope } = extractWWWAuthenticateParams(response)
    if (response.status === 403 && error !== 'insufficient_scope') return false
    if (response.status === 401 && !isRetry) {
      this.#current = this.#ask(rejected)
      return true
    }
    lastGrants.delete(await this.#key())
    await this.#store!.demand(this.#server, scope).catch(noToken)
    throw new AuthorizationRequired()
  }

  #load(): Promise<AccessToken | undefined> {
    return (this.#current ??= this.#ask())
  }

  async #ask(rejected?: string): Promise<AccessToken | undefined> {
    if (!this.#store) return undefined
    const token = await this.#store.token(this.#server, rejected).catch((error: unknown) => {
      this.#current = undefined
      return noToken(error)
    })
    // A grant that falls short is about to be replaced, perhaps through another isolate.
    if (token && !token.wantsMore) lastGrants.set(await this.#key(), token.grantId)
    else lastGrants.delete(await this.#key())
    return token
  }

  async #key(): Promise<string> {
    return `${await this.#store!.name()} ${this.#server.url}`
  }
}

/** For `auth: "client_credentials"`: the service's own token. Each isolate keeps one in memory. */
export class ServiceCredentials implements Credentials {
  readonly #server: ServerConfig
  readonly #key: string
  #fetching: Promise<Tokens> | undefined

  constructor(server: ServerConfig) {
    this.#server = server
    this.#key = JSON.stringify([server.url, server.oauth])
  }

  async identity(): Promise<string> {
    return this.#key
  }

  async token(): Promise<string> {
    const cached = serviceTokens.get(this.#key)
    if (cached && !isDue(cached.renewAt)) return cached.access
    const { access } = await this.#renew().catch((error: unknown) => {
      if (cached && !isDue(cached.expiresAt)) return cached
      throw error
    })
    return access
  }

  async onChallenge(response: Response, rejected: string, isRetry: boolean): Promise<boolean> {
    const { error, scope } = extractWWWAuthenticateParams(response)
    if (isRetry || (response.status === 403 && error !== 'insufficient_scope')) return false
    const cached = serviceTokens.get(this.#key)
    // Another request may have renewed it already.
    if (!cached || cached.access === rejected) await this.#renew(scope)
    return true
  }

  #renew(moreScope?: string): Promise<Tokens> {
    return (this.#fetching ??= this.#fetch(moreScope)
      .catch(noToken)
      .finally(() => (this.#fetching = undefined)))
  }

  async #fetch(moreScope: string | undefined): Promise<Tokens> {
    const server = this.#server
    const fetchFn = oauthFetch(server, server.service)
    const issuer = await discoverIssuer(server, fetchFn)
    const earlier = serviceTokens.peek(this.#key)?.scope
    const scope = computeScopeUnion(server.oauth?.scope ?? issuer.scope, earlier, moreScope)
    const client = configuredClient(server)!
    const tokens = await clientCredentialsToken({ issuer, client }, scope, fetchFn)
    serviceTokens.set(this.#key, { ...tokens, scope })
    return tokens
  }
}

function noToken(cause: unknown): never {
  throw new TokenError({ cause })
}
