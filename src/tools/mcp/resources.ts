import * as z from 'zod'
import { ignore } from '../../util/async.ts'
import { CallError } from '../../util/errors.ts'
import type { CallOutcome, Invocation, Send } from './calls.ts'
import type { ListedTool } from './listing.ts'
import { modelToolName } from './names.ts'
import { resourceContent } from './results.ts'

export type Perform = (send: Send, invocation: Invocation) => Promise<CallOutcome>

const text = z.string().optional().catch(undefined)
/** Keeps only these fields, so no `_meta` gets through. An odd entry is left empty. */
const entries = z
  .array(
    z
      .object({ uri: text, uriTemplate: text, name: text, description: text, mimeType: text })
      .partial()
      .catch({}),
  )
  .optional()
const pageSchema = z.object({ resources: entries, resourceTemplates: entries, nextCursor: text })
const readSchema = z.object({ contents: z.array(z.unknown()) })

/** Two tools that let the model list and read a server's resources. */
export function resourceTools(server: string): [ListedTool, Perform][] {
  const describe = (
    tool: string,
    title: string,
    description: string,
    inputSchema: ListedTool['inputSchema'],
  ) => ({
    name: modelToolName(server, tool),
    tool,
    title,
    description,
    inputSchema: { type: 'object', ...inputSchema },
    readOnly: true,
  })
  const list = describe(
    'resources/list',
    'List resources',
    `Lists the resources of the server "${server}".`,
    {
      properties: {
        cursor: { type: 'string', description: 'The nextCursor of the previous page.' },
      },
    },
  )
  const read = describe(
    'resources/read',
    'Read a resource',
    `Reads a resource of the server "${server}".`,
    {
      properties: { uri: { type: 'string' } },
      required: ['uri'],
    },
  )
  return [
    [list, (send, { args }) => listResources(send, args.cursor)],
    [read, (send, { args }) => readResource(send, server, args.uri)],
  ]
}

async function listResources(send: Send, given: unknown): Promise<CallOutcome> {
  const cursor = typeof given === 'string' && given ? given : undefined
  const [page, more] = await send(undefined, (client, _meta, { signal, timeout }) => {
    const list = (method: string) =>
      client.request({ method, params: { cursor } }, pageSchema, { signal, timeout })
    // Servers without templates often answer with an error rather than an empty list.
    const templates = cursor ? undefined : list('resources/templates/list').catch(ignore)
    return Promise.all([list('resources/list'), templates])
  })
  return { content: JSON.stringify({ ...page, resourceTemplates: more?.resourceTemplates }) }
}

async function readResource(send: Send, serverId: string, uri: unknown): Promise<CallOutcome> {
  if (typeof uri !== 'string') throw new CallError('invalid_arguments', '"uri" must be a string.')
  // Not `readResource()`, whose cache takes no account of `_meta`.
  const result = await send({ method: 'resources/read', serverId, uri }, (client, _meta, options) =>
    client.request({ method: 'resources/read', params: { uri, _meta } }, readSchema, options),
  )
  return { content: resourceContent(result.contents) }
}
