import { legalToolName, TOOL_NAME } from '../../util/text.ts'

const SEPARATOR = '__'
/** Leaves room for the hash in 64 characters, and for a tool's name after a long server's. */
const ROOM = { all: 55, server: 24 }

/**
 * The name that the model knows a tool by. It depends on nothing but the two names, so it stays
 * the same when other tools or servers come and go.
 */
export function modelToolName(server: string, tool: string): string {
  const name = server + SEPARATOR + tool
  const isUnambiguous = name.indexOf(SEPARATOR) === server.length
  if (isUnambiguous && TOOL_NAME.test(name)) return name
  const readable = legalToolName(server.slice(0, ROOM.server) + SEPARATOR + tool)
  return `${readable.slice(0, ROOM.all)}_${fnv1a(JSON.stringify([server, tool]))}`
}

/** Whether a name has the form of this server's, be there such a tool or not. */
export function isToolOf(server: string, name: string): boolean {
  const prefixes = [server, server.slice(0, ROOM.server)].map((form) =>
    legalToolName(form + SEPARATOR),
  )
  return prefixes.some((prefix) => name.startsWith(prefix))
}

function fnv1a(text: string): string {
  let hash = 0x811c9dc5
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193)
  return (hash >>> 0).toString(16).padStart(8, '0')
}
