// The tool with which the model searches, and the reading of its results from a history.
import type { Message } from '../../protocol/events.ts'
import { CallError } from '../../util/errors.ts'
import { FIND_TOOLS } from '../../protocol/tools.ts'
import { LOCAL_SERVER } from '../names.ts'
import type { Policy } from '../policy.ts'
import type { Tool } from '../source.ts'
import { createRanking } from './ranking.ts'

export const MAX_FOUND = 5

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

export function findTools(tools: Tool[]): Tool {
  let rank: ReturnType<typeof createRanking> | undefined
  return {
    definition: DEFINITION,
    origin: { server: LOCAL_SERVER, tool: FIND_TOOLS, readOnly: true },
    async call({ args: { query } }) {
      if (typeof query !== 'string')
        throw new CallError('invalid_arguments', 'The query must be a string. Try again.')
      const names = (rank ??= createRanking(tools))(query).slice(0, MAX_FOUND)
      const content =
        names.length > 0 ? `Found: ${names.join(', ')}` : 'Nothing matches. Try other words.'
      return { type: 'result', content }
    },
  }
}

/** The tool's definition. Each server gets an even share of `maxChars` for its tools' names. */
export function describeFindTools(held: Group[], maxChars: number): Tool['definition'] {
  const lines = held.map(({ policy: { name, description }, tools }) => {
    const heading = description ? `- ${name} (${description}): ` : `- ${name}: `
    let room = maxChars / held.length - heading.length
    const names = tools
      .map(({ origin }) => origin!.tool)
      .filter((it) => (room -= it.length + 2) > 0)
    const unnamed = tools.length - names.length
    return heading + [...names, ...(unnamed > 0 ? [`${unnamed} unlisted`] : [])].join(', ')
  })
  return { ...DEFINITION, description: [DEFINITION.description, ...lines].join('\n') }
}

/** The names that a chat has found or called, the latest first. A client may have made them up. */
export function namesUsedIn(history: readonly Message[]): Set<string> {
  const searches = new Set<string>()
  const names = history.flatMap((message) => {
    if (message.role === 'assistant') {
      return (message.toolCalls ?? []).map(({ id, function: { name } }) => {
        if (name === FIND_TOOLS) searches.add(id)
        return name
      })
    }
    if (message.role !== 'tool' || !searches.has(message.toolCallId)) return []
    return String(message.content)
      .split(/[^\w-]+/, MAX_FOUND + 1)
      .reverse()
  })
  return new Set(names.reverse())
}
