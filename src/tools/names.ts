import type { ToolOrigin } from '../protocol/events.ts'
import { fnv1a, legalToolName, TOOL_NAME } from '../util/text.ts'

/** Stands between a server's name and a tool's. */
export const SEPARATOR = '__'
/** For a tool that runs in the Worker, what stands where an MCP tool has its server's name. */
export const LOCAL_SERVER = 'local'
/** A name has at most 64 characters. These leave room for a hash, and for the tool's own name. */
const MAX_CHARS = { readable: 55, server: 24 }

/**
 * The name that the model knows a tool by. It depends on nothing but the two names, so it stays
 * the same when other tools or servers come and go.
 */
export function modelToolName(server: string, tool: string): string {
  const name = server + SEPARATOR + tool
  const isUnambiguous = name.indexOf(SEPARATOR) === server.length
  if (isUnambiguous && TOOL_NAME.test(name)) return name
  const readable = legalToolName(server.slice(0, MAX_CHARS.server) + SEPARATOR + tool)
  return `${readable.slice(0, MAX_CHARS.readable)}_${fnv1a(JSON.stringify([server, tool]))}`
}

/** Whether a name begins as this server's tool names do. The tool need not exist. */
export function isToolOf(server: string, name: string): boolean {
  const prefixes = [server, server.slice(0, MAX_CHARS.server)].map((form) =>
    legalToolName(form + SEPARATOR),
  )
  return prefixes.some((prefix) => name.startsWith(prefix))
}

/** The server and the tool that a name stands for, where no list of tools can tell. */
export function guessOrigin(name: string): ToolOrigin {
  const [server = '', ...tool] = name.split(SEPARATOR)
  return { server, tool: tool.join(SEPARATOR) }
}
