import { exchangeAuthorization, fetchToken, OAuthError } from '@modelcontextprotocol/client'
import { refreshAuthorization, selectClientAuthMethod } from '@modelcontextprotocol/client'
import type { AddClientAuthentication, FetchLike } from '@modelcontextprotocol/client'
import type { OAuthClientProvider, OAuthTokens } from '@modelcontextprotocol/client'
import { importPKCS8, SignJWT } from 'jose'
import { ignore } from '../../../util/async.ts'
import { OAuthSetupError } from './fetch.ts'
import type { Issuer } from './issuer.ts'

/** A token is renewed this long before it expires, or halfway through a shorter life. */
const RENEW_EARLY_MS = 60_000
const KEY_ALGORITHMS = ['ES256', 'RS256', 'ES384', 'ES512', 'EdDSA']

/** The service, as an issuer knows it. */
export interface OAuthClient {
  client_id: string
  client_secret?: string
  token_endpoint_auth_method?: string
  /** In PEM. With it, the client proves itself by a signed assertion. */
  privateKey?: string
}

/** One client at one issuer. */
export interface Registration {
  issuer: Issuer
  client: OAuthClient
}

export interface Tokens {
  access: string
  refresh: string | undefined
  /** Both are absent if the issuer did not say how long the token lasts. */
  renewAt?: number
  expiresAt?: number
}

/** Trades the code of a consent for tokens. `iss` is checked first. */
export async function redeemCode(
  registration: Registration,
  grant: { authorizationCode: string; iss?: string; codeVerifier: string; redirectUri: string },
  fetchFn: FetchLike,
): Promise<Tokens> {
  const options = { ...requestOptions(registration, fetchFn), ...grant }
  return readTokens(await exchangeAuthorization(registration.issuer.url, options))
}

/** `undefined` if the issuer says that the consent is gone. Rejects on any other failure. */
export async function refreshTokens(
  registration: Registration,
  refreshToken: string,
  fetchFn: FetchLike,
): Promise<Tokens | undefined> {
  const options = { ...requestOptions(registration, fetchFn), refreshToken }
  return refreshAuthorization(registration.issuer.url, options).then(readTokens, (error) => {
    // The second is GitHub's word for the first.
    if (['invalid_grant', 'bad_refresh_token'].includes(errorCodeOf(error))) return undefined
    throw error
  })
}

/** Gets a token for the service's own account. */
export async function clientCredentialsToken(
  registration: Registration,
  scope: string | undefined,
  fetchFn: FetchLike,
): Promise<Tokens> {
  const options = requestOptions(registration, fetchFn)
  const provider: Partial<OAuthClientProvider> = {
    clientMetadata: { redirect_uris: [] },
    clientInformation: () => options.clientInformation,
    addClientAuthentication: options.addClientAuthentication,
    prepareTokenRequest: () =>
      new URLSearchParams({ grant_type: 'client_credentials', ...(scope && { scope }) }),
  }
  const { url } = registration.issuer
  return readTokens(await fetchToken(provider as OAuthClientProvider, url, options))
}

/** Asks the issuer to end these tokens (RFC 7009), if it has a way. Rejects if that fails. */
export async function revokeTokens(
  { issuer: { metadata, revocationUrl: url }, client }: Registration,
  { access, refresh }: Tokens,
  fetchFn: FetchLike,
): Promise<void> {
  if (!url) return
  const revoke = async (token: string, token_type_hint: string) => {
    const headers = new Headers()
    const body = new URLSearchParams({ token, token_type_hint })
    const method = selectClientAuthMethod(
      client,
      metadata!.token_endpoint_auth_methods_supported ?? [],
    )
    if (client.privateKey) await signedAssertion(client)(headers, body, url, metadata)
    else if (method === 'client_secret_basic')
      headers.set('Authorization', `Basic ${btoa(`${client.client_id}:${client.client_secret}`)}`)
    else body.set('client_id', client.client_id)
    if (method === 'client_secret_post') body.set('client_secret', client.client_secret!)
    const { ok, status } = await fetchFn(url, { method: 'POST', headers, body })
    if (!ok) throw new Error(`The issuer answered a revocation with HTTP ${status}.`)
  }
  // Not every issuer ends the access token along with the refresh token, or can end one at all.
  if (refresh) await revoke(refresh, 'refresh_token')
  await revoke(access, 'access_token').catch(ignore)
}

/** The OAuth `error` of an issuer's refusal, or else an empty string. */
export function errorCodeOf(error: unknown): string {
  return error instanceof OAuthError ? error.code : ''
}

function requestOptions({ issuer, client }: Registration, fetchFn: FetchLike) {
  return {
    metadata: issuer.metadata,
    resource: issuer.resource,
    clientInformation: { ...client, issuer: issuer.metadata?.issuer ?? issuer.url },
    addClientAuthentication: client.privateKey ? signedAssertion(client) : undefined,
    fetchFn,
  }
}

/** `private_key_jwt`. The SDK's own would bring all of jose into the Worker, and needs an algorithm. */
function signedAssertion({ client_id, privateKey }: OAuthClient): AddClientAuthentication {
  return async (_headers, body, url, metadata) => {
    const { alg, key } = await Promise.any(
      KEY_ALGORITHMS.map(async (alg) => ({ alg, key: await importPKCS8(privateKey!, alg) })),
    ).catch(() => {
      throw new OAuthSetupError('its "oauth.privateKey" setting is not an RSA, EC or Ed25519 key')
    })
    const claims = { iss: client_id, sub: client_id, jti: crypto.randomUUID() }
    const assertion = await new SignJWT(claims)
      .setProtectedHeader({ alg })
      .setAudience(metadata?.issuer ?? String(url))
      .setIssuedAt()
      .setExpirationTime('5m')
      .sign(key)
    body.set('client_assertion', assertion)
    body.set('client_assertion_type', 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer')
  }
}

function readTokens({
  access_token: access,
  refresh_token: refresh,
  expires_in,
}: OAuthTokens): Tokens {
  if (!/^[!-~]+$/.test(access))
    throw new OAuthSetupError('its sign-in gave a token that cannot be sent')
  if (!expires_in || expires_in < 0) return { access, refresh }
  const lifeMs = expires_in * 1000
  const expiresAt = Date.now() + lifeMs
  return { access, refresh, expiresAt, renewAt: expiresAt - Math.min(RENEW_EARLY_MS, lifeMs / 2) }
}

export function isDue(time: number | undefined): boolean {
  return time !== undefined && time <= Date.now()
}
