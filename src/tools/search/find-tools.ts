// The tool with which the model searches, and the reading of its results from a history.
import type { Message } from '../../protocol/events.ts'
import { CallError } from '../../util/errors.ts'
import { FIND_TOOLS } from '../../protocol/tools.ts'
import { LOCAL_SERVER } from '../names.ts'
import type { Policy } from '../policy.ts'
import type { Tool } from '../source.ts'
import { createRanking } from './ranking.ts'

export const MAX_FOUND = 5

const NO_MATCH = "Nothing matches. Try other words, in the language of the tools' names."

const DEFINITION = {
  name: FIND_TOOLS,
  description: `Finds more tools. Up to ${MAX_FOUND} that match are offered to you from your next step on. Search before you say that something cannot be done. These servers have tools to find:`,
  inputSchema: {
    type: 'object',
    properties: {
      query: { type: 'string', description: "A few words on what to do, or tools' exact names." },
    },
    required: ['query'],
  },
}

/** The tools of one server that may be held back. */
export interface Group {
  policy: Policy
  tools: Tool[]
}

/** @param offered Tools that are never held back. */
export function findTools(searchable: Tool[], offered: Tool[]): Tool {
  const rank = createRanking(searchable, offered)
  return {
    definition: DEFINITION,
    origin: { server: LOCAL_SERVER, tool: FIND_TOOLS, readOnly: true },
    async call({ args: { query } }) {
      if (typeof query !== 'string')
        throw new CallError('invalid_arguments', 'The query must be a string. Try again.')
      const names = rank(query).slice(0, MAX_FOUND)
      const content = names.length > 0 ? `Found: ${names.join(', ')}` : NO_MATCH
      return { type: 'result', content }
    },
  }
}

/**
 * The tool's definition. The servers share `maxChars` for their tools' names, and what one of
 * them does not need goes to the larger ones.
 * @param held The largest first.
 */
export function describeFindTools(held: Group[], maxChars: number): Tool['definition'] {
  const lines = held.toReversed().map((group, index) => {
    const line = describeGroup(group, maxChars / (held.length - index))
    maxChars -= line.length
    return line
  })
  return { ...DEFINITION, description: [DEFINITION.description, ...lines].join('\n') }
}

function describeGroup({ policy: { name, description }, tools }: Group, room: number): string {
  const heading = description ? `- ${name} (${description}): ` : `- ${name}: `
  room -= heading.length
  const names = tools.map(({ origin }) => origin!.tool).filter((it) => (room -= it.length + 2) > 0)
  const unnamed = tools.length - names.length
  return heading + [...names, ...(unnamed > 0 ? [`${unnamed} unlisted`] : [])].join(', ')
}

/**
 * The names that a chat has found or called, in that order. Of a search's names the best comes
 * last, as if it were the most recent. A client may have made them up.
 */
export function namesUsedIn(history: Iterable<Message>): string[] {
  const called = new Map<string, string>()
  return [...history].flatMap((message) => {
    if (message.role === 'assistant') {
      return (message.toolCalls ?? []).map(({ id, function: { name } }) => {
        called.set(id, name)
        return name
      })
    }
    if (message.role !== 'tool' || called.get(message.toolCallId) !== FIND_TOOLS) return []
    return String(message.content)
      .split(/[^\w-]+/, MAX_FOUND + 1)
      .reverse()
  })
}
