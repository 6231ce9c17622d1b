import { computeScopeUnion } from '@modelcontextprotocol/client'
import type { ConnectionStatus } from '../../../protocol/connections.ts'
import { ignore } from '../../../util/async.ts'
import type { AccessToken } from '../access.ts'
import { configuredClient, requestConsent, type ConsentRequest, type OwnUrls } from './consent.ts'
import { oauthFetch, type OAuthServer } from './fetch.ts'
import { errorCodeOf, isDue, redeemCode, refreshTokens, revokeTokens } from './tokens.ts'
import type { Registration, Tokens } from './tokens.ts'

/** How long a user has to sign in. */
export const ATTEMPT_MS = 10 * 60 * 1000
/** After a failed refresh, how long runs are told so without the issuer being asked again. */
const OUTAGE_MS = 2000

/** All that is kept of one user at one server. It is stored encrypted, so add to it and rename nothing. */
export interface ConnectionRecord {
  /** As it was last configured, so that an erasure can still revoke. */
  server: OAuthServer
  grant?: Registration & { id: string; tokens: Tokens; refreshFailedAt?: number }
  /** All the scope that the user has granted, or the server has demanded. */
  scope?: string
  /** Whether the server has asked for more than the grant gives. */
  wantsMore?: boolean
  attempt?: ConsentRequest & { state: string; expiresAt: number; opened?: boolean }
  /** How the last attempt ended, unless it was well. */
  failure?: { reason: 'denied' | 'failed'; at: number }
}

/** What an issuer sends back with the user. */
export interface Callback {
  state: string
  code?: string
  iss?: string
  error?: string
}

/** How an attempt to connect ended. `unknown` is one that has expired, or was used before. */
export type AttemptOutcome = 'connected' | 'denied' | 'failed' | 'unknown'

/** One user's connection to one server. Its methods change `record`, and must not overlap. */
export class UserConnection {
  readonly record: ConnectionRecord
  readonly #env: object

  constructor(record: ConnectionRecord, env: object) {
    this.record = record
    this.#env = env
  }

  status(): Omit<ConnectionStatus, 'server'> {
    const { grant, wantsMore, attempt, failure } = this.record
    const connected = Boolean(grant)
    if (attempt && !isDue(attempt.expiresAt)) return { connected, state: 'waiting' }
    if (connected && !wantsMore) return { connected, state: 'ready' }
    const isRecent = failure && !isDue(failure.at + ATTEMPT_MS)
    return { connected, state: isRecent ? failure.reason : 'needed' }
  }

  /** Begins an attempt to connect, in place of any other. Returns its `state`. */
  async begin(own: OwnUrls): Promise<string> {
    const { server, scope: moreScope } = this.record
    const state = crypto.randomUUID()
    const request = await requestConsent(server, { own, state, moreScope }, this.#fetch())
    this.record.attempt = { ...request, state, expiresAt: Date.now() + ATTEMPT_MS }
    this.record.failure = undefined
    return state
  }

  /** The issuer's sign-in page for an attempt. Only the first browser to ask gets it. */
  open(state: string): string | undefined {
    const attempt = this.#attemptOf(state)
    if (!attempt || attempt.opened) return undefined
    attempt.opened = true
    return attempt.url
  }

  /** Ends an attempt with the issuer's answer. Rejects if its code cannot be redeemed. */
  async finish({ state, code, iss, error }: Callback): Promise<AttemptOutcome> {
    const attempt = this.#attemptOf(state)
    if (!attempt?.opened) return 'unknown'
    const reason = error === 'access_denied' ? 'denied' : 'failed'
    this.record.attempt = undefined
    this.record.failure = { reason, at: Date.now() }
    if (error || !code) return reason

    const { issuer, client, scope, codeVerifier, redirectUri } = attempt
    const consent = { authorizationCode: code, iss, codeVerifier, redirectUri }
    const tokens = await redeemCode(attempt, consent, this.#fetch())
    // An issuer may keep one grant for a user and a client, so ending the old would end the new.
    if (this.record.grant?.client.client_id !== client.client_id) await this.revoke().catch(ignore)
    const grant = { issuer, client, tokens, id: crypto.randomUUID() }
    Object.assign(this.record, { grant, scope, wantsMore: false, failure: undefined })
    return 'connected'
  }

  /** As `ConnectionStore.token()`. */
  async token(rejected: string | undefined): Promise<AccessToken | undefined> {
    const { grant } = this.record
    if (!grant) return undefined
    const { access, refresh, renewAt, expiresAt } = grant.tokens
    const wantsMore = this.record.wantsMore ?? false
    const tokenOf = (value: string) => ({ value, grantId: grant.id, wantsMore })
    const isUsable = access !== rejected && !isDue(expiresAt)
    if (isUsable && (!isDue(renewAt) || !refresh)) return tokenOf(access)
    try {
      const tokens = refresh ? await this.#refresh(refresh) : undefined
      this.record.grant = tokens && { ...grant, tokens }
      return tokens && tokenOf(tokens.access)
    } catch (error) {
      // An outage disconnects nobody.
      if (isUsable) return tokenOf(access)
      throw error
    }
  }

  /** As `ConnectionStore.demand()`. */
  demand(scope: string | undefined): void {
    this.record.scope = computeScopeUnion(this.record.scope, scope)
    this.record.wantsMore = true
    this.record.failure = undefined
  }

  async revoke(): Promise<void> {
    const { grant } = this.record
    if (grant) await revokeTokens(this.#registration(), grant.tokens, this.#fetch())
  }

  async #refresh(refreshToken: string): Promise<Tokens | undefined> {
    const grant = this.record.grant!
    if (!isDue((grant.refreshFailedAt ?? 0) + OUTAGE_MS))
      throw new Error('The issuer has just failed to refresh this token.')
    try {
      return await refreshTokens(this.#registration(), refreshToken, this.#fetch())
    } catch (error) {
      // The issuer has dropped a client that the service registered. A wrong setting can be mended.
      const isClientGone = ['invalid_client', 'unauthorized_client'].includes(errorCodeOf(error))
      if (isClientGone && grant.client.client_id !== this.record.server.oauth?.clientId)
        return undefined
      grant.refreshFailedAt = Date.now()
      throw error
    }
  }

  /** With today's secret, if the operator has changed it. */
  #registration(): Registration {
    const { issuer, client } = this.record.grant!
    const configured = configuredClient(this.record.server)
    return { issuer, client: configured?.client_id === client.client_id ? configured : client }
  }

  #attemptOf(state: string): ConnectionRecord['attempt'] {
    const { attempt } = this.record
    return attempt?.state === state && !isDue(attempt.expiresAt) ? attempt : undefined
  }

  #fetch() {
    const { server } = this.record
    const service = server.binding
      ? (this.#env as Record<string, Fetcher>)[server.binding]
      : undefined
    return oauthFetch(server, service)
  }
}
