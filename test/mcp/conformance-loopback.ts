import { Server as HttpServer } from 'node:http'
import { Server } from 'node:net'

// The runner's servers have no setting for their address. Given a host, `listen` would first look
// it up, and they read their port at once; so the host is set at the step after that.
const prototype = Server.prototype as unknown as { _listen2(...args: unknown[]): void }
const { _listen2: bind } = prototype
prototype._listen2 = function (_address, port, _family, ...rest) {
  bind.call(this, '127.0.0.1', port, 4, ...rest)
}

// After a scenario, the runner would wait for seconds until the Worker's kept connections close.
const { close } = HttpServer.prototype
HttpServer.prototype.close = function (onClosed) {
  close.call(this, onClosed).closeAllConnections()
  return this
}
