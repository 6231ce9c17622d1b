import { computeScopeUnion, registerClient } from '@modelcontextprotocol/client'
import { resolveClientMetadata, startAuthorization } from '@modelcontextprotocol/client'
import type { FetchLike } from '@modelcontextprotocol/client'
import { OAuthSetupError, type OAuthServer } from './fetch.ts'
import { discoverIssuer, type Issuer } from './issuer.ts'
import type { OAuthClient, Registration } from './tokens.ts'

/** Where the Worker is, as browsers and issuers reach it. */
export interface OwnUrls {
  /** Where the issuer sends the user back to. */
  callback: string
  /** The Worker's client ID metadata document. */
  client: string
}

/** A consent that the user is yet to give. */
export interface ConsentRequest extends Registration {
  /** The issuer's sign-in page. */
  url: string
  scope: string | undefined
  codeVerifier: string
  redirectUri: string
}

/** What the service says of itself, in a registration and in its metadata document. */
export function clientMetadataOf({ callback }: OwnUrls) {
  const { origin, host } = new URL(callback)
  const clientMetadata = {
    // Users know the app by its address, and have never heard of Backchannel.
    client_name: `Chat at ${host}`,
    client_uri: origin,
    redirect_uris: [callback],
    response_types: ['code'],
  }
  return resolveClientMetadata({ clientMetadata, redirectUrl: callback })
}

/**
 * Finds a server's issuer, gets a client there, and makes the address at which the user consents.
 * @param options.moreScope What the user has granted before, and what the server has demanded since.
 */
export async function requestConsent(
  server: OAuthServer,
  { own, state, moreScope }: { own: OwnUrls; state: string; moreScope: string | undefined },
  fetchFn: FetchLike,
): Promise<ConsentRequest> {
  const issuer = await discoverIssuer(server, fetchFn)
  const { metadata, resource } = issuer
  const wanted = computeScopeUnion(server.oauth?.scope ?? issuer.scope, moreScope)
  // Some issuers give a refresh token only for this scope.
  const offline = wanted && metadata?.scopes_supported?.find((name) => name === 'offline_access')
  const scope = computeScopeUnion(wanted, offline)

  const client = configuredClient(server) ?? (await newClient(issuer, own, scope, fetchFn))
  const { authorizationUrl, codeVerifier } = await startAuthorization(issuer.url, {
    metadata,
    clientInformation: client,
    redirectUrl: own.callback,
    scope,
    state,
    resource,
  })
  return {
    issuer,
    client,
    url: authorizationUrl.href,
    scope,
    codeVerifier,
    redirectUri: own.callback,
  }
}

/** The client that the operator has registered, if they have. */
export function configuredClient({ oauth }: OAuthServer): OAuthClient | undefined {
  if (!oauth?.clientId) return undefined
  return {
    client_id: oauth.clientId,
    client_secret: oauth.clientSecret,
    privateKey: oauth.privateKey,
  }
}

/** Registered anew for each consent: an issuer may drop a client, and tells only the user's browser. */
async function newClient(
  { url, metadata }: Issuer,
  own: OwnUrls,
  scope: string | undefined,
  fetchFn: FetchLike,
): Promise<OAuthClient> {
  if (metadata?.client_id_metadata_document_supported && own.client.startsWith('https:'))
    return { client_id: own.client }
  const clientMetadata = clientMetadataOf(own)
  const registering = registerClient(url, { metadata, clientMetadata, scope, fetchFn })
  const { client_id, client_secret, token_endpoint_auth_method } = await registering.catch(
    (cause: unknown) => {
      if (cause instanceof OAuthSetupError) throw cause
      const problem = `its sign-in does not let apps register themselves. The operator must register ${own.callback} there, and set "oauth.clientId"`
      throw new OAuthSetupError(problem, { cause })
    },
  )
  return { client_id, client_secret, token_endpoint_auth_method }
}
