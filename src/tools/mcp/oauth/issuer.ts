import { checkResourceAllowed, discoverOAuthServerInfo } from '@modelcontextprotocol/client'
import {
  extractWWWAuthenticateParams,
  resourceUrlFromServerUrl,
} from '@modelcontextprotocol/client'
import type { AuthorizationServerMetadata, FetchLike } from '@modelcontextprotocol/client'
import { ignore } from '../../../util/async.ts'
import { parseObject } from '../../../util/json.ts'
import { checkAddress, OAuthSetupError, type OAuthServer } from './fetch.ts'

/** The authorization server of an MCP server, and what it is to be asked for. */
export interface Issuer {
  url: string
  /** Absent for a server of 2025-03-26 that publishes none. */
  metadata: AuthorizationServerMetadata | undefined
  revocationUrl: string | undefined
  /** The name of the MCP server in requests for a token. */
  resource: string
  /** The scope that the MCP server says it needs. */
  scope: string | undefined
}

/** Finds out from a server who issues its tokens. */
export async function discoverIssuer(server: OAuthServer, fetchFn: FetchLike): Promise<Issuer> {
  const { resourceMetadataUrl, scope } = await askForChallenge(server, fetchFn)
  // The SDK drops `revocation_endpoint` from an OpenID configuration, so the text is read here too.
  let lastDocument = ''
  const found = await discoverOAuthServerInfo(server.url, {
    resourceMetadataUrl,
    async fetchFn(address, init) {
      const response = await fetchFn(address, init)
      lastDocument = await response.clone().text()
      return response
    },
    // Checked below, as the SDK's check would refuse servers of 2025-03-26.
    skipIssuerMetadataValidation: true,
  })
  const { authorizationServerUrl: url, authorizationServerMetadata: metadata } = found

  const { authorization_endpoint, token_endpoint } = metadata ?? {}
  for (const address of [authorization_endpoint, token_endpoint])
    checkAddress(address ?? url, server)
  if (metadata && !isIssuerAt(url, metadata.issuer, Boolean(found.resourceMetadata)))
    throw new OAuthSetupError('its sign-in claims to be another issuer than it is')
  const expected = server.oauth?.issuer
  if (expected && new URL(metadata?.issuer ?? url).href !== expected)
    throw new OAuthSetupError('it names another issuer than its "oauth.issuer" setting')

  const own = resourceUrlFromServerUrl(server.url)
  // A query may hold a key, which is not for the issuer or the browser to see.
  own.search = ''
  const { resource = own.href, scopes_supported } = found.resourceMetadata ?? {}
  // Otherwise a server could have itself sent a token that is good for another.
  if (!checkResourceAllowed({ requestedResource: own, configuredResource: resource }))
    throw new OAuthSetupError('it asks for access to another server than itself')
  const revocation = metadata && parseObject(lastDocument)?.revocation_endpoint
  const revocationUrl = typeof revocation === 'string' ? revocation : undefined
  return { url, metadata, revocationUrl, resource, scope: scope ?? scopes_supported?.join(' ') }
}

/**
 * Whether metadata that was found at `url` may call itself `issuer`. If the server has named no
 * issuer, `url` is just its own origin, and any issuer there will do.
 */
function isIssuerAt(url: string, issuer: string, wasNamed: boolean): boolean {
  return wasNamed
    ? [issuer, `${issuer}/`].includes(url)
    : URL.parse(issuer)?.origin === new URL(url).origin
}

/** A server's 401 may say where its metadata is, and which scope it wants. */
async function askForChallenge({ url, headers }: OAuthServer, fetchFn: FetchLike) {
  const response = await fetchFn(url, {
    method: 'POST',
    headers: {
      ...headers,
      'Content-Type': 'application/json',
      Accept: 'application/json, text/event-stream',
    },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/list' }),
  }).catch(ignore)
  return response ? extractWWWAuthenticateParams(response) : {}
}
