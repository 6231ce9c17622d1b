import { times, type Workload } from '../workload.ts'

export const INPUT_SCHEMA = {
  type: 'object' as const,
  properties: {
    query: { type: 'string', description: 'What to look for, in plain words.' },
    limit: { type: 'integer', description: 'The most records to return.' },
    status: { type: 'string', enum: ['open', 'closed', 'all'] },
  },
  required: ['query'],
}

export const serverNames = ({ serverCount }: Workload) => times(serverCount, (n) => `server${n}`)

/** Names are unique across servers, as some contestants do not prefix them. */
export const toolsOf = (server: string, { toolsPerServer }: Workload) =>
  times(toolsPerServer, (n) => ({
    name: `${server}_search_${n}_records`,
    description: `Searches collection ${n} of ${server} and returns the matching records, newest first.`,
  }))

/** A tool's own name, without the prefix that a contestant gave it. */
export const withoutPrefix = (name: string) => name.slice(name.lastIndexOf('server'))

export const allTools = (workload: Workload) =>
  serverNames(workload).flatMap((server) => toolsOf(server, workload))
