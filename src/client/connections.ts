// A user's own accounts with MCP servers. The tokens stay with the service; the page only opens its sign-in.
import type {
  ConnectionStatus,
  ConnectionSummary,
  ConnectionTicket,
} from '../protocol/connections.ts'
import { ChatError } from './errors.ts'
import type { SendRequest } from './http.ts'

const pathOf = (server: string) => `/connections/${encodeURIComponent(server)}`

/** The servers that take a user's own account. */
export async function listConnections(request: SendRequest): Promise<ConnectionSummary[]> {
  return (await (await request('/connections')).json()).connections
}

/** How far the user has come in connecting a server. */
export async function getConnection(
  request: SendRequest,
  server: string,
): Promise<ConnectionStatus> {
  return (await request(pathOf(server))).json()
}

/** Revokes and forgets the user's account with a server. */
export async function disconnectAccount(request: SendRequest, server: string) {
  await request(pathOf(server), { method: 'DELETE' })
}

/** Opens a server's sign-in in a popup. */
export async function connectAccount(request: SendRequest, server: string) {
  // Before any wait, as a browser allows a popup only during the click.
  const popup = window.open('', '_blank', 'popup,width=520,height=720')
  if (!popup) throw new ChatError('popup_blocked', 'The browser blocked the sign-in window.')
  try {
    const reply = await request(pathOf(server), { method: 'POST' })
    const ticket = await reply.json()
    if (!popup.closed) submitIn(popup, ticket)
  } catch (thrown) {
    popup.close()
    throw thrown
  }
}

/** A form, and not a link: only it shows the service which page began the sign-in. */
function submitIn(popup: Window, { url, ticket }: ConnectionTicket) {
  const page = popup.document
  const create = <Tag extends 'meta' | 'form' | 'input'>(tag: Tag, fields: object) =>
    Object.assign(page.createElement(tag), fields)
  const form = create('form', { method: 'post', action: url })
  form.append(create('input', { type: 'hidden', name: 'ticket', value: ticket }))
  // Under a page's `no-referrer` policy, the form's Origin would be null.
  page.documentElement.append(create('meta', { name: 'referrer', content: 'origin' }), form)
  // The sign-in page is a stranger's, and must not be able to steer this one.
  popup.opener = null
  form.submit()
}
