import { Server } from 'node:net'
import type { AddressInfo } from 'node:net'

// server-everything has no setting for its address, and would listen on every interface.
const listen = Server.prototype.listen
Server.prototype.listen = function (this: Server) {
  this.once('listening', () => process.send?.((this.address() as AddressInfo).port))
  return Reflect.apply(listen, this, [0, '127.0.0.1'])
}
process.on('disconnect', () => process.exit())

await import(
  import.meta.resolve('@modelcontextprotocol/server-everything/dist/transports/streamableHttp.js')
)
