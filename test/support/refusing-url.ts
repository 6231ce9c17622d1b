import { once } from 'node:events'
import { connect } from 'node:net'
import { serve } from '../../scripts/serve.ts'
import { closeAfterwards } from './stack.ts'

/**
 * An address where nothing listens. A closed server's port could go to another test, so this is
 * the port of an outgoing connection, which stays taken.
 */
export async function refusingUrl() {
  const { url } = closeAfterwards(await serve(() => {}))
  const socket = connect(Number(new URL(url).port), '127.0.0.1')
  await once(socket, 'connect')
  return `http://127.0.0.1:${socket.localPort}`
}
