import * as z from 'zod'
import { READ_RESOURCE } from '../../protocol/apps.ts'
import { ignore } from '../../util/async.ts'
import { CallError } from '../../util/errors.ts'
import { modelToolName } from '../names.ts'
import type { CallOutcome, Invocation, Tool } from '../source.ts'
import type { Call } from './call.ts'
import { resourceContent } from './results.ts'

/** A tool that the service makes of a server's resources. */
export interface ResourceTool {
  definition: Tool['definition']
  name: string
  title: string
  perform(call: Call, invocation: Invocation): Promise<CallOutcome>
}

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
export function resourceTools(server: string): ResourceTool[] {
  const cursor = { type: 'string', description: 'The nextCursor of the previous page.' }
  return [
    {
      name: 'resources/list',
      title: 'List resources',
      definition: {
        name: modelToolName(server, 'resources/list'),
        description: `Lists the resources of the server "${server}".`,
        inputSchema: { type: 'object', properties: { cursor } },
      },
      perform: (call, { args }) => listResources(call, args.cursor),
    },
    {
      name: READ_RESOURCE,
      title: 'Read a resource',
      definition: {
        name: modelToolName(server, READ_RESOURCE),
        description: `Reads a resource of the server "${server}".`,
        inputSchema: { type: 'object', properties: { uri: { type: 'string' } }, required: ['uri'] },
      },
      perform: (call, invocation) => readResource(call, server, invocation),
    },
  ]
}

async function listResources(call: Call, given: unknown): Promise<CallOutcome> {
  const cursor = typeof given === 'string' && given ? given : undefined
  const list = (method: string) =>
    call.request({ build: () => ({ method, params: { cursor } }), schema: pageSchema })
  // Servers without templates often answer with an error rather than an empty list.
  const templates = cursor ? undefined : list('resources/templates/list').catch(ignore)
  const page = await list('resources/list').finally(() => templates)
  const resourceTemplates = (await templates)?.resourceTemplates
  return { type: 'result', content: JSON.stringify({ ...page, resourceTemplates }) }
}

async function readResource(
  call: Call,
  serverId: string,
  { args: { uri }, isForView }: Invocation,
): Promise<CallOutcome> {
  if (typeof uri !== 'string') throw new CallError('invalid_arguments', '"uri" must be a string.')
  const contents = await readContents(call, serverId, uri)
  // A view is told the address and type of each part.
  const structured = isForView ? entries.parse(contents) : undefined
  return { type: 'result', content: resourceContent(contents, isForView), structured }
}

/** Sends `resources/read`. Not by the SDK's `readResource()`, whose cache takes no account of `_meta`. */
export async function readContents(call: Call, serverId: string, uri: string): Promise<unknown[]> {
  const { contents } = await call.request({
    described: { method: 'resources/read', serverId, uri },
    build: () => ({ method: 'resources/read', params: { uri } }),
    schema: readSchema,
  })
  return contents
}
