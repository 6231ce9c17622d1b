import type { ServerConfig } from '../../config/servers.ts'
import { modelToolName } from '../names.ts'
import type { CallOutcome, Tool } from '../source.ts'

/** Pauses a call until the user has connected their account at this server. */
export function askToConnect({ name: server, description }: ServerConfig): CallOutcome {
  return { type: 'pause', wait: { reason: 'authorization_required', server, description } }
}

/** The one tool of a server that the user has yet to connect. */
export function connectTool(server: ServerConfig): Tool {
  const { name, description } = server
  const purpose = `Asks the user to connect their "${name}" account. Call it when their request needs that service; its own tools then become available.`
  return {
    definition: {
      name: modelToolName(name, 'connect'),
      description: description ? `${purpose} What it is for: ${description}` : purpose,
      inputSchema: { type: 'object', properties: {} },
    },
    origin: { server: name, tool: 'connect', title: `Connect ${name}`, readOnly: true },
    builtIn: true,
    connects: true,
    call: async () => askToConnect(server),
  }
}
