import type { ServerConfig } from '../../config/servers.ts'

/** A user's access token for one server. */
export interface AccessToken {
  value: string
  /** The same for all the tokens that come from one consent. */
  grantId: string
  /** Whether the server has asked for more than this consent gives. */
  wantsMore: boolean
}

/** The accounts that one user has connected. */
export interface ConnectionStore {
  /** Tells this user's store from any other's. */
  name(): Promise<string>
  /**
   * A token that is still good, refreshed if need be. `undefined` if the user has to connect.
   * Rejects if the issuer cannot be reached.
   * @param rejected A token that the server has just refused.
   */
  token(server: ServerConfig, rejected?: string): Promise<AccessToken | undefined>
  /** Notes that the server wants the user to consent again, for this scope too. */
  demand(server: ServerConfig, scope: string | undefined): Promise<void>
}

/** What a caller brings with which to reach servers. */
export interface Access {
  /** The caller's bearer token, for servers with `auth: "user"`. */
  userToken: string | undefined
  /** For servers with `auth: "oauth"`. Absent for a caller with neither a user nor a client key. */
  connections?: ConnectionStore
}

/** Gets the tokens for a server that uses OAuth. */
export interface Credentials {
  /** Callers with the same identity share a tool list. `undefined` if the user has yet to connect. */
  identity(): Promise<string | undefined>
  /** Rejects with a `TokenError`, or with `AuthorizationRequired` if it is the user who must act. */
  token(): Promise<string>
  /** Told of a 401 or 403. Resolves to whether the request is worth sending again, or rejects as `token()`. */
  onChallenge(response: Response, rejected: string, isRetry: boolean): Promise<boolean>
}
