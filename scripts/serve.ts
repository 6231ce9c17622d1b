import { once } from 'node:events'
import { createServer } from 'node:http'
import type { IncomingMessage, ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'

export interface LocalServer {
  url: string
  close(): Promise<void>
}

/** Serves HTTP on loopback, on a free port unless one is given. */
export async function serve(
  handle: (request: IncomingMessage, response: ServerResponse) => unknown,
  port = 0,
): Promise<LocalServer> {
  // Idle connections stay open: closing one races with the client that is about to reuse it.
  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    try {
      await handle(request, response)
    } catch (error) {
      if (!response.destroyed && !request.errored) console.error(error)
      response.destroy()
    }
  })
  await once(server.listen(port, '127.0.0.1'), 'listening')
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  }
}
