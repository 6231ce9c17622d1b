import { CallError } from '../util/errors.ts'
import { isToolOf } from './names.ts'
import type { CallOutcome, CallState, Tool } from './source.ts'

/** For one call. A server that is never satisfied must not send the user round for ever. */
const MAX_AUTHORIZATIONS = 2

/** If a call has to wait for the user to connect, keeps its approval and its answers with it. */
export function holdForAuthorization(outcome: CallOutcome, state: CallState): CallOutcome {
  if (outcome.type !== 'pause' || outcome.wait.reason !== 'authorization_required') return outcome
  const { approved, input, sentBefore = false, connects, authorizations = 0 } = state
  if (authorizations >= MAX_AUTHORIZATIONS) {
    const message = 'The server still denies access, so the call did not go through.'
    throw new CallError('server_error', message, { sent: sentBefore })
  }
  const held = { approved, input, sentBefore, connects, authorizations: authorizations + 1 }
  return { type: 'pause', wait: { ...outcome.wait, held } }
}

/** The result of `<server>__connect`, in the run that follows the connection. */
export function connectedResult(server: string, offered: Tool['definition'][]): CallOutcome {
  const content = offered.some(({ name }) => isToolOf(server, name))
    ? `The user has connected "${server}". Go on with their request, using its tools.`
    : `"${server}" offers no tools just now.`
  return { type: 'result', content }
}
