/** A server that each user connects their own account to, as `GET /connections` lists it. */
export interface ConnectionSummary {
  server: string
  connected: boolean
}

/** The reply of `GET /connections/:server`. */
export interface ConnectionStatus extends ConnectionSummary {
  /**
   * - `ready`: connected, with all the access that the server has asked for.
   * - `needed`: the user has yet to consent.
   * - `waiting`: they are at the sign-in page.
   * - `denied`, `failed`: how their last attempt ended.
   */
  state: 'ready' | 'needed' | 'waiting' | 'denied' | 'failed'
}

/** The reply of `POST /connections/:server`. Post `ticket` to `url`, as a form in a new window. */
export interface ConnectionTicket {
  url: string
  ticket: string
}
